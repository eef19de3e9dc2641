#!/usr/bin/env bash
# install.sh [FLAG...]: installs the last commit as users do, from a git URL and from the packaged
# crates, and tests each program in the lab. The flags, such as --debug, go to `cargo install`.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

from_git() {
  cargo install --locked --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" caplv "$@"
}

from_crates() {
  git clone --quiet "$checkout" sources/clone
  (cd sources/clone && cargo package --quiet --locked --no-verify --workspace --exclude caplv-lab --exclude caplv-fuzz --target-dir ..)
  for crate in sources/package/*.crate; do
    tar --extract --file "$crate" --directory sources
  done
  rm -rf sources/{clone,package}
  # The unpacked libraries stand in for their published copies.
  local program patches=() library name
  program=$(echo sources/caplv-[0-9]*)
  for library in sources/caplv-[a-z]*; do
    name=$(basename "${library%-[0-9]*}")
    patches+=(--config "patch.crates-io.$name.path='$PWD/$library'")
  done
  sed -i '/^name = "caplv-/,/^$/{/^source = /d;/^checksum = /d}' "$program/Cargo.lock"
  cargo install --locked --path "$program" "${patches[@]}" "$@"
}

for way in from_git from_crates; do
  mkdir "$work/sources"
  (cd "$work" && "$way" --root "$work/$way" --target-dir "${INSTALL_TARGET_DIR:-$work/target}" "$@")
  rm -rf "$work/sources"
  (cd / && "$work/$way/bin/caplv" manifests crds) | diff - crds/crds.yaml
  cargo lab --caplv "$work/$way/bin/caplv" test --e2e admission::command ship::onboarding ship::release::the_components
done
