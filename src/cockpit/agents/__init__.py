"""One adapter for each agent protocol, and the overseer that enforces a run's budgets for all of them."""
