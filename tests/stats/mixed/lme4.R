# Rscript lme4.R DATA.csv FORMULA: fit with glmer and print one line a quantity.
suppressMessages(library(lme4))
args <- commandArgs(trailingOnly = TRUE)
# glmer's default inner tolerance stops short of the Laplace optimum that it is meant to find.
control <- glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12)
fit <- suppressMessages(glmer(as.formula(args[2]), read.csv(args[1]), binomial, control = control))
table <- coef(summary(fit))
cat(sprintf("%s\t%.10f\t%.10f\n", rownames(table), table[, 1], table[, 2]), sep = "")
cat(sprintf("fit\t%.10f\t%d\n", logLik(fit), isSingular(fit)))
