"""Both tasks' fits for each participant, their comparison, the study and its pages."""
