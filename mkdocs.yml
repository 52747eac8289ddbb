site_name: rampsvm
site_description: Support vector machines that wrong labels cannot bend, solved to proven optimality
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - Guide:
      - proving.md
      - tutorial.md
      - own-model.md
      - experiments.md
  - Reference:
      - solving.md
      - learning.md
      - variants.md
      - outliers.md
      - proofs.md
      - pyomo.md
      - long-runs.md
      - batches.md
      - files.md
      - formats.md
      - proof-format.md
      - api.md
      - glossary.md
  - About:
      - algorithms.md
      - figures.md
      - contributing.md
validation:
  links:
    anchors: warn
    unrecognized_links: warn
  nav:
    omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            extensions: [scripts/live_docstrings.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            inherited_members: [fit, predict, decision_function, predict_proba, coef_, dual_coef_]
