#!/bin/sh
# Fetches Debian's Prometheus and Alertmanager if they are not installed, and names the other
# programs that the tests lack. The packages are only unpacked, under .cache: that needs no root,
# and leaves no service running on the machine.
set -eu
cache=$PWD/.cache

have() { command -v "$1" >/dev/null; }

unpack_monitoring() {
    root=$cache/debian
    mkdir -p "$root/lists/partial" "$cache/bin"
    cd "$root"
    set -- -qq -o "Dir::State::Lists=$root/lists" -o "Dir::Cache=$root"
    apt-get "$@" update
    apt-get "$@" download prometheus prometheus-alertmanager
    # From Debian 13 on, promtool is a package of its own.
    apt-get "$@" download promtool 2>/dev/null || true
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
    ln -sf "$root/usr/bin/prometheus" "$root/usr/bin/promtool" "$cache/bin"
    # Debian's Alertmanager reads its templates from a fixed folder. Put a path of the same length
    # in its place, which leads to the unpacked folder through a file descriptor.
    templates=/usr/share/prometheus/alertmanager
    for program in prometheus-alertmanager amtool; do
        LC_ALL=C sed -i "s|$templates|/proc/self/fd/9///////////////////|" "usr/bin/$program"
        printf '#!/bin/sh\nexec "%s" "$@" 9<"%s"\n' "$root/usr/bin/$program" "$root$templates" \
            >"$cache/bin/$program"
        chmod +x "$cache/bin/$program"
    done
}

monitoring() { have prometheus && have promtool && have amtool; }
if ! monitoring && have apt-get; then
    echo "Fetching Prometheus and Alertmanager into .cache"
    (unpack_monitoring)
fi

status=0
for tool in java:default-jre-headless mvn:maven openssl:openssl prometheus:prometheus \
    amtool:prometheus-alertmanager; do
    have "${tool%:*}" && continue
    echo "The tests need ${tool%:*} (Debian's package: ${tool#*:})." >&2
    status=1
done
for tool in chromium helm docker-compose systemd-analyze; do
    have "$tool" || echo "There is no $tool: the tests that use it are skipped." >&2
done
exit $status
