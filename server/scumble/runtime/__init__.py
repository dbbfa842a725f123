"""Devices, fallback, caches and checkpoint loading. install/ imports `nvidia` before torch is installed."""
