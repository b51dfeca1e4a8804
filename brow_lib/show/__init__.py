"""Plots, reports and overlay videos."""
