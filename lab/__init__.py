"""The lab: real service processes, planted faults, and a ledger that says what each one hurt."""
