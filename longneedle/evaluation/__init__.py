"""From replies to a verdict: scoring, the endpoint runner, the report and exports."""
