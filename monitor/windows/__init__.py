"""Sliding windows made of panes. Pure: time and seed are arguments."""
