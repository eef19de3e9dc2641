name: pipeline
on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
permissions:
  contents: read
concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
defaults:
  run:
    shell: bash -leo pipefail {0}
jobs:
  checks:
    uses: ./.github/workflows/checks.yaml

  name:
    # A fork's token cannot push.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.name.outputs.image }}
      tag: ${{ steps.name.outputs.tag }}
    steps:
      - id: name
        env:
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          case $GITHUB_REF in
            refs/tags/*) tag=$GITHUB_REF_NAME ;;
            refs/pull/*) tag=pr-$PULL_REQUEST ;;
            *) tag=main-$(date -u +%Y.%m.%d)-${GITHUB_SHA::7} ;;
          esac
          printf 'image=ghcr.io/%s\ntag=%s\n' "${GITHUB_REPOSITORY,,}" "$tag" >>"$GITHUB_OUTPUT"

  # Each architecture is built on its own kind of machine, scanned, and only then pushed.
  build:
    needs: [checks, name]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      attestations: write
      contents: read
      id-token: write
      packages: write
    env:
      IMAGE: ${{ needs.name.outputs.image }}:${{ needs.name.outputs.tag }}-${{ matrix.arch }}
      SBOM: caplv-${{ matrix.arch }}.cdx.json
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: trivy
      - name: Build
        run: |
          docker build --file deploy/Containerfile --tag "$IMAGE" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label org.opencontainers.image.licenses=Apache-2.0 .
          version=$(docker run --rm --user 1000680000 --read-only "$IMAGE" --version)
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$version" = "caplv ${GITHUB_REF_NAME#v}" ]
      - name: List and scan its contents
        run: |
          trivy image --format cyclonedx --output "$SBOM" "$IMAGE"
          trivy image --severity HIGH,CRITICAL --ignore-unfixed --exit-code 1 "$IMAGE"
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: push
        name: Push
        run: |
          docker push "$IMAGE"
          pushed=$(docker inspect --format '{{index .RepoDigests 0}}' "$IMAGE")
          echo "digest=${pushed#*@}" >>"$GITHUB_OUTPUT"
          echo "$pushed" >"$SBOM.image"
      - uses: actions/attest-sbom@v3
        with:
          subject-name: ${{ needs.name.outputs.image }}
          subject-digest: ${{ steps.push.outputs.digest }}
          sbom-path: ${{ env.SBOM }}
          push-to-registry: true
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: ${{ env.SBOM }}*

  publish:
    needs: [name, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      attestations: write
      id-token: write
      packages: write
    outputs:
      digest: ${{ steps.join.outputs.digest }}
    env:
      IMAGE: ${{ needs.name.outputs.image }}:${{ needs.name.outputs.tag }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: cosign
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: join
        name: Join the architectures, and sign
        run: |
          cat ./*.image | xargs docker buildx imagetools create --tag "$IMAGE"
          digest=$(docker buildx imagetools inspect "$IMAGE" --format '{{json .Manifest}}' | jq -er .digest)
          cosign sign --yes --recursive "$IMAGE@$digest"
          echo "digest=$digest" >>"$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ needs.name.outputs.image }}
          subject-digest: ${{ steps.join.outputs.digest }}
          push-to-registry: true

  release:
    if: github.ref_type == 'tag'
    needs: [name, publish]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: read
    env:
      IMAGE: ${{ needs.name.outputs.image }}:${{ needs.name.outputs.tag }}@${{ needs.publish.outputs.digest }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Write the release files with the released image
        run: |
          docker run --rm --user "$(id -u)" --volume "$PWD:/out" "$IMAGE" manifests release /out --image "$IMAGE"
          mv "infrastructure-libvirt/$GITHUB_REF_NAME" assets
          mv ./*.cdx.json assets/
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: assets/*
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes assets/*
