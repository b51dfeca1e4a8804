site_name: brow-lib
use_directory_urls: false  # so that the site also opens from a folder
hooks: [scripts/site_pages.py]
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network
  search_index_only: true  # the search's own script hangs in a site that is opened from a folder
extra_css: [scripts/site/tables.css]
extra_javascript: [scripts/site/search.js]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions: [tables, pymdownx.superfences, toc]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            heading_level: 3
nav:
  - Home: README.md
  - The two papers:
      - Results: docs/papers.md
      - 1. Tracking: notebooks/01_tracking.ipynb
      - 2. Features: notebooks/02_features.ipynb
      - 3. Detecting actions: notebooks/03_au_detection.ipynb
      - 4. Judging a segment: notebooks/04_gentle_rvm.ipynb
      - 5. Judging a clip: notebooks/05_decision_fusion.ipynb
      - 6. The brow paper's tables: notebooks/06_tables_and_fig5.ipynb
      - 7. The smile paper: notebooks/07_smile_timing.ipynb
      - 8. Beyond the papers: notebooks/08_beyond_the_papers.ipynb
      - 9. The trackers: notebooks/09_trackers_compared.ipynb
  - How to:
      - docs/first-study.md
      - docs/installing.md
      - docs/analysing.md
      - docs/studies.md
      - docs/review.md
      - docs/elan.md
      - docs/agreement.md
      - docs/comparing.md
      - docs/calibrating.md
      - docs/corpora.md
      - Your own recordings in a notebook: notebooks/10_your_own_data.ipynb
      - A study by example: notebooks/12_a_study_by_example.ipynb
  - Reference:
      - docs/glossary.md
      - docs/inputs.md
      - docs/formats.md
      - docs/api.md
      - CHANGELOG.md
  - Method and validation:
      - docs/events.md
      - docs/quality.md
      - docs/appearance.md
      - docs/trackers.md
      - docs/validation.md
      - docs/verdicts.md
      - docs/statistics.md
      - docs/performance.md
      - The actions in a notebook: notebooks/11_actions.ipynb
  - The project:
      - docs/development.md
      - data/README.md
