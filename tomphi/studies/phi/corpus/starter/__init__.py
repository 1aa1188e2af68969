"""`tomphi init`: a study file for a table that someone already has."""
