"""A simulated pod in network namespaces. It shares no code with the product."""
