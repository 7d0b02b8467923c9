"""Benchmarks of sentwise and other libraries. Run each on an idle machine."""
