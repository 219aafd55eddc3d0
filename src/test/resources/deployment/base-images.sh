#!/usr/bin/env bash
# Fills $1/runtime and $1/build with two root file systems made of this machine's JDK ($2) and Maven.
# They stand in for the Dockerfile's base images where no registry can be reached.
set -euo pipefail

# Copies programs to their own paths under $1, with the libraries that they load.
add() {
  local root=$1
  shift
  { printf '%s\n' "$@"; ldd "$@" | grep -oP '\s\K/\S+(?= \()'; } | sort -u | xargs cp -L --parents -t "$root"
}

# Follows links, as Debian keeps parts of both tools elsewhere, and leaves out those that dangle.
unpack() {
  mkdir -p "$2"
  tar -C "$1" -ch --ignore-failed-read --warning=none --exclude={jmods,man,docs,legal,src.zip} . | tar -C "$2" -x
}

runtime=$1/runtime
build=$1/build
jdk=$2
mkdir -p "$runtime"/{etc,tmp}
chmod 1777 "$runtime/tmp"
echo 'root:x:0:0::/root:/bin/sh' >"$runtime/etc/passwd"
echo 'root:x:0:' >"$runtime/etc/group"
unpack "$jdk" "$runtime/opt/java"
LD_LIBRARY_PATH=$jdk/lib/server add "$runtime" /bin/sh /usr/bin/id "$jdk"/lib/lib{jli,java,net,nio,zip}.so

cp -al "$runtime" "$build"
unpack "$(dirname "$(readlink -f "$(command -v mvn)")")/.." "$build/opt/maven"
add "$build" /bin/{ls,mkdir,uname} /usr/bin/{dirname,expr,tr}
