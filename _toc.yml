format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: book/install
  - caption: Puzzles
    chapters:
      - file: book/01-three-puzzles
      - file: book/02-discount-functions
  - caption: Noisy coding
    chapters:
      - file: book/03-noisy-signal
      - file: book/04-posterior
      - file: book/05-choice-rule
      - file: book/06-learning
      - file: book/07-rewards-and-streams
  - caption: Units
    chapters:
      - file: book/08-units
      - file: book/09-k-to-kappa
      - file: book/10-wrong-conclusions
        sections:
          - file: book/10-xu
      - file: book/11-units-of-noisy-coding
  - caption: Estimation
    chapters:
      - file: book/12-one-person
      - file: book/13-population
      - file: book/14-checking-models
  - caption: Evidence
    chapters:
      - file: book/15-changing-the-noise
      - file: book/16-moving-the-prior
      - file: book/17-does-it-hold
        sections:
          - file: book/17-castrellon
          - file: book/17-ericson
          - file: book/17-open-questions
  - caption: Your own work
    chapters:
      - file: book/18-your-study
      - file: book/19-questionnaires
        sections:
          - file: book/19-veillard
      - file: book/20-planning
  - caption: Manual
    chapters:
      - file: book/manual/read-files
      - file: book/manual/file-layouts
      - file: book/manual/reading-errors
      - file: book/manual/screen
      - file: book/manual/score-mcq
      - file: book/manual/five-trial-task
      - file: book/manual/indifference-points
      - file: book/manual/fit
      - file: book/manual/compare-groups
      - file: book/manual/priors
      - file: book/manual/compare-models
      - file: book/manual/units
      - file: book/manual/reports
      - file: book/manual/saved-fits
      - file: book/manual/planning
      - file: book/manual/parallel
      - file: book/manual/new-model
      - file: book/manual/new-response
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/catalogue
      - file: book/api
      - file: book/error-rates
      - file: book/departures
      - file: book/map
      - file: book/bibliography
