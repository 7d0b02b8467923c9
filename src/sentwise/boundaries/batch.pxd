# This file marks the module for compilation. No other compiled module cimports from it.
