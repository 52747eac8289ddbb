"""Pyomo models, and their solution by SCIP and HiGHS. The only importer of all three."""
