"""Chains of real MySQL 8 and 9 servers, taken by a stand-in for Percona XtraBackup."""
