"""Mixtures of do() interventions, and their recovery (Kumar and Sinha, UAI 2021)."""
