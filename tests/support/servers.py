"""Throwaway servers on loopback."""
