# The manual as a site. tools/docs.sh gathers its pages in build/manual, and then builds it.
site_name: Tercet
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false
strict: true

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [docs/site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src/python]
          options:
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            show_source: false
            show_attribute_values: false
            docstring_style: null
            filters: ["!^_"]

nav:
  - Home: README.md
  - docs/concepts.md
  - Tutorials:
      - docs/tutorials/private-prediction.md
      - docs/tutorials/joint-statistics.md
      - docs/tutorials/two-hospitals.md
      - docs/tutorials/encrypted-training.md
  - Computing:
      - docs/models.md
      - docs/checking.md
      - docs/python.md
      - docs/tables.md
      - docs/generation.md
      - docs/training.md
      - docs/transformers.md
      - docs/federated.md
      - docs/library.md
      - docs/migrating.md
  - Deploying:
      - docs/deployment.md
      - docs/protocols.md
      - docs/measuring.md
      - docs/preprocessing.md
      - docs/workers.md
      - docs/operating.md
      - docs/scaling.md
  - Reference:
      - SECURITY.md
      - docs/performance.md
      - docs/command.md
      - docs/files.md
      - docs/numerics.md
      - docs/limits.md
      - docs/formats.md
      - docs/reports.md
      - CHANGELOG.md
  - Generated from the code:
      - docs/reference/command.md
      - docs/reference/python.md
      - C++ reference: cpp/annotated.html
      - docs/reference/operators.md
      - docs/reference/onnx.md
      - docs/reference/numpy.md
      - docs/reference/torch.md
  - Developing:
      - docs/architecture.md
      - docs/testing.md
