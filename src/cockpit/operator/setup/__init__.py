"""First-run set-up: recognise the project, write its config, commit it."""
