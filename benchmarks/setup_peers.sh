#!/bin/sh
# Make an environment with votary and the peers that the benchmarks run beside it:
#     sh benchmarks/setup_peers.sh FOLDER
set -eu
environment=${1:?Name a folder for the environment.}
here=$(dirname "$0")

"${PYTHON:-python3}" -m venv "$environment"
"$environment/bin/pip" install --editable "$here/.." --requirement "$here/requirements.txt"
# What we run of these needs none of their heavy dependencies, nor their pin of pandas.
"$environment/bin/pip" install --no-deps crowd-kit==1.4.2 \
    autogluon.core==1.6.3 autogluon.common==1.6.3 autogluon.features==1.6.3
