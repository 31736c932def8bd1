# shellcheck shell=bash disable=SC2154 # tools/setup.sh sets $root, and .ci/run the rest.
# Cross-compiles for AArch64, and runs tests in an emulator.

arm64_folder=$root/build-arm64-packages
arm64_ruby_version=3.1

# Libraries that are only headers need no second copy.
arm64_packages=(
  libcpp-httplib-dev libdw-dev libfmt-dev librapidcheck-dev libutf8proc-dev libxxhash-dev
  libyaml-cpp-dev systemtap-sdt-dev zlib1g-dev
  liblua5.1-0-dev liblua5.2-dev liblua5.3-dev liblua5.4-dev lua5.4
  lua-cqueues lua-filesystem lua-system lua-term "ruby$arm64_ruby_version"{,-dev}
)

# apt keeps its lists in the folder, so the machine does not gain a second architecture.
unpack_arm64_packages() {
  [[ -d $arm64_folder/interpreters ]] && return
  local archive apt=(
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o Dir::State="$arm64_folder" -o Dir::State::status=/dev/null -o Dir::Cache="$arm64_folder"
    -o Debug::NoLocking=true
  )
  mkdir -p "$arm64_folder"/{lists,archives}/partial
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "${arm64_packages[@]}"
  for archive in "$arm64_folder"/archives/*.deb; do
    dpkg-deb --extract "$archive" "$arm64_folder"
  done
  # Debian 12's packages still name /lib, which is a link to /usr/lib once they are installed.
  cp -a "$arm64_folder/lib" "$arm64_folder/usr"
  mkdir "$arm64_folder/interpreters"
  cp "$arm64_folder"/usr/bin/lua{,c}5.4 "$arm64_folder/interpreters"
  cp "$arm64_folder/usr/bin/ruby$arm64_ruby_version" "$arm64_folder/interpreters/ruby"
}

as_aarch64() {
  "$root/.ci/as_aarch64.sh" "$arm64_folder" \
    "$root/build-qemu/usr/libexec/qemu-binfmt/aarch64-binfmt-P" "$@"
}

install_for_aarch64() {
  install_packages g++-aarch64-linux-gnu
  # Installing it would register the emulator for the whole machine.
  unpack_packages "$root/build-qemu" qemu-user-static
  unpack_arm64_packages
}

# test_on_aarch64 ARGUMENT_OF_MESON_TEST...
# The build is optimized a little, since unoptimized C++ takes longer to emulate than it saves in
# compiling.
test_on_aarch64() {
  install_for_testing
  install_for_aarch64
  [[ -f build-aarch64/build.ninja ]] ||
    as_aarch64 meson setup build-aarch64 --cross-file .ci/aarch64.ini -Dtests=enabled \
      -Dlua_versions=5.4 -Doptimization=1 -Dcpp_args=-Wno-psabi
  as_aarch64 meson test -C build-aarch64 "${slow_test_options[@]}" "$@"
}
