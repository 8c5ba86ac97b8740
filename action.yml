name: tracewhy gate
description: Fails the job if an eval, a service or a workflow got worse, and says why in the job summary.

inputs:
  baseline:
    description: The runs, telemetry or approved workflow from before.
    required: true
  candidate:
    description: The same from after. Leave it out if the baseline is a case folder.
    default: ""
  command:
    description: explain, or workflow diff.
    default: explain
  arguments:
    description: More arguments, one on each line, such as --tolerance=score=0.02.
    default: ""
  package:
    description: What pip installs if tracewhy is not on the PATH, such as a wheel. By default this source is built.
    default: ""

outputs:
  verdict:
    description: The verdict, such as worse or no_change.
    value: ${{ steps.gate.outputs.verdict }}
  reports:
    description: A folder with report.html, report.json and junit.xml.
    value: ${{ steps.gate.outputs.reports }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      # Inputs go through the environment, so that none can become part of a command.
      env:
        BASELINE: ${{ inputs.baseline }}
        CANDIDATE: ${{ inputs.candidate }}
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
        PACKAGE: ${{ inputs.package }}
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
