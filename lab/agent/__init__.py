"""A scripted support agent on Pydantic AI, with noise and faults that can be planted."""
