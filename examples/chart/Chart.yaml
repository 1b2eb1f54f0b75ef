apiVersion: v2
name: volumes
description: A storage driver in outline, with the placement mistakes that charts often have.
version: 0.1.0
