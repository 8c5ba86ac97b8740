"""Scripted evals in real harnesses, whose own figures tracewhy must reproduce."""
