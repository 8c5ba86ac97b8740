"""The code that runs inside each service process."""
