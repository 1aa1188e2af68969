# Rscript lme4.R tight|default DATA.csv FORMULA [DATA.csv FORMULA ...]
# Fits each model with glmer, and prints a line a term.
suppressMessages(library(lme4))
args <- commandArgs(trailingOnly = TRUE)
control <- glmerControl()
if (args[1] == "tight") {
  # glmer's default tolerances stop short of the Laplace optimum that it is meant to find.
  control <- glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12)
}
cat("case,term,estimate,se,loglik,singular\n")
for (at in seq(2, length(args), 2)) {
  data <- read.csv(args[at])
  fit <- suppressMessages(glmer(as.formula(args[at + 1]), data, binomial, control = control))
  table <- coef(summary(fit))
  cat(sprintf("%d,%s,%.10f,%.10f,%.10f,%d\n", at %/% 2 - 1, rownames(table), table[, 1],
              table[, 2], logLik(fit), isSingular(fit)), sep = "")
}
