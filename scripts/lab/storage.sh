# shellcheck shell=bash
# The storage that a published node image holds: kind's manifest, and stand-ins for the two images that it names.

# kind has the manifest and the images' names as constants of Go.
storage_constant() { sed -n "s/^const storage$1Image = \"\(.*\)\"/\1/p" "$LAB/kind-storage.go"; }
storage_image_names() { storage_constant Provisioner && storage_constant Helper; }

storage_manifest() {
  sed -e '1,/^const defaultStorageManifest/d' -e '/^`$/,$d' \
    -e "s|\` + storageProvisionerImage + \`|$(storage_constant Provisioner)|" \
    -e "s|\` + storageHelperImage + \`|$(storage_constant Helper)|" "$LAB/kind-storage.go"
}

storage_images() {
  local helper=$WORK/helper
  scratch_image "$(storage_constant Provisioner)" 'ENTRYPOINT ["local-path-provisioner"]' "$LAB/bin/local-path-provisioner"
  mkdir -p "$helper" && ln -s usr/local/bin "$helper/bin"
  EXTRA=$helper scratch_image "$(storage_constant Helper)" 'CMD ["sh"]' /bin/{sh,mkdir,rm}
}
