"""Compare the policy and the values of an agent with the exact ones, on every board."""
