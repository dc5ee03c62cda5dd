# shellcheck shell=bash
# The lab's Docker as another machine's: an address that is not loopback, with TLS on it, and an SSH server.
# Both exist in the lab's network namespace alone.

REMOTE_ADDRESS=192.0.2.1
REMOTE=$LAB/remote

# Leaves the client's files in $REMOTE/tls under the names that Docker looks for.
make_certificates() (
  rm -rf "$REMOTE/tls" && mkdir -p "$REMOTE/tls" && chmod 700 "$REMOTE" && cd "$REMOTE/tls"
  issue() { openssl req -x509 -days 3650 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 "$@" 2>/dev/null; }
  local signed=(-CA ca.pem -CAkey ca-key.pem -addext basicConstraints=CA:false)
  issue -subj /CN=capd-lab -keyout ca-key.pem -out ca.pem
  issue "${signed[@]}" -subj /CN=engine -addext "subjectAltName=IP:$REMOTE_ADDRESS" -keyout server-key.pem -out server.pem
  issue "${signed[@]}" -subj /CN=client -keyout key.pem -out cert.pem
)

prepare_remote() {
  ip -n "$NAMESPACE" address replace "$REMOTE_ADDRESS/32" dev lo
  step certificates 1 "making certificates for Docker's TLS port" make_certificates
  TLS_FLAGS=(--host "tcp://$REMOTE_ADDRESS:2376" --tlsverify --tlscacert "$REMOTE/tls/ca.pem"
    --tlscert "$REMOTE/tls/server.pem" --tlskey "$REMOTE/tls/server-key.pem")
}

# Unpacked and not installed, which would start a server on the machine's own network. Leaves `$REMOTE/ssh/serve`,
# which runs the server until it is killed, and `$REMOTE/ssh/bin/ssh`, a client that knows it as `lab`.
build_ssh() (
  local ssh=$REMOTE/ssh deb
  rm -rf "$ssh" && mkdir -p "$ssh"/{bin,home} && cd "$ssh"
  apt-get -qq -o APT::Sandbox::User=root download openssh-server openssh-client libwrap0 libfido2-1 libcbor0.8 libedit2
  for deb in *.deb; do dpkg-deb -x "$deb" root && rm "$deb"; done
  export LD_LIBRARY_PATH=$ssh/root/usr/lib/x86_64-linux-gnu
  root/usr/bin/ssh-keygen -q -t ed25519 -N '' -f host
  root/usr/bin/ssh-keygen -q -t ed25519 -N '' -f user
  echo "$REMOTE_ADDRESS $(cat host.pub)" >known_hosts
  printf 'root:*:0:0::%s:/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n' "$ssh/home" >passwd
  printf '%s\n' "ListenAddress $REMOTE_ADDRESS" "HostKey $ssh/host" "AuthorizedKeysFile $ssh/user.pub" \
    'AuthenticationMethods publickey' 'StrictModes no' 'PidFile none' \
    "SetEnv PATH=$TOOLS/usr/bin DOCKER_HOST=$DOCKER_HOST" >sshd_config
  printf '%s\n' 'Host lab' "HostName $REMOTE_ADDRESS" 'User root' "IdentityFile $ssh/user" \
    "UserKnownHostsFile $ssh/known_hosts" >ssh_config
  cat >bin/ssh <<SH
#!/bin/sh
LD_LIBRARY_PATH='$LD_LIBRARY_PATH' exec '$ssh/root/usr/bin/ssh' -F '$ssh/ssh_config' "\$@"
SH
  # With a mount namespace, for the account and the directory that sshd insists on.
  cat >serve <<SH
#!/bin/sh
export LD_LIBRARY_PATH='$LD_LIBRARY_PATH'
exec unshare --mount sh -ec 'mount --bind "\$0/passwd" /etc/passwd; mount -t tmpfs run /run; mkdir /run/sshd
  exec "\$0/root/usr/sbin/sshd" -D -e -f "\$0/sshd_config"' '$ssh'
SH
  chmod +x bin/ssh serve
)
