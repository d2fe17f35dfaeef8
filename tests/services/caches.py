"""nginx and Varnish before an origin. Each host name has a cache and an access log of its own.

The first word of a host's name says how it is cached: `stale` serves stale pages, as the manual
advises, and any other does not.
"""

import os
import shutil
import socket
import subprocess
import urllib.request

from tests.services.server import Missing, Server, free_ports

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 4096; }
http {
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    log_format pagecast escape=json
        '{"msec":"$msec","host":"$host","remote_addr":"$remote_addr","request":"$request",'
        '"status":$status,"http_user_agent":"$http_user_agent",'
        '"http_x_forwarded_for":"$http_x_forwarded_for",'
        '"upstream_cache_status":"$upstream_cache_status"}';
    %s
}
"""
NGINX_HOST = """
    proxy_cache_path %(host)s keys_zone=%(host)s:1m inactive=1h;
    server {
        listen 127.0.0.1:%(port)d; server_name %(host)s; access_log %(host)s.log pagecast;
        proxy_cache %(host)s; proxy_cache_valid 200 %(ttl_s)ds; %(stale)s
        add_header X-Cache-Status $upstream_cache_status;
        location / { proxy_pass http://127.0.0.1:%(origin)d; proxy_set_header Host $host; }
    }
"""
NGINX_STALE = "proxy_cache_use_stale updating; proxy_cache_background_update on;"
VCL = """vcl 4.1;
backend origin { .host = "127.0.0.1"; .port = "%(origin)d"; }
sub vcl_recv {
    if (req.method == "BAN") { ban("req.http.host == " + req.http.host); return (synth(200)); }
}
sub vcl_backend_response {
    set beresp.ttl = %(ttl_s)ds;
    if (bereq.http.host ~ "^stale") { set beresp.grace = 1h; } else { set beresp.grace = 0s; }
}
"""
VARNISH_LOG = '%h %t "%r" %s "%{User-Agent}i" "%{X-Forwarded-For}i" %{Varnish:handling}x'


def find(name, package):
    if path := shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin"):
        return path
    raise Missing(f"no {name}: apt-get install {package}")


class CacheServer(Server):
    def __init__(self, folder, hosts=()):
        super().__init__(folder)
        (self.port,), self.hosts = free_ports(1), hosts
        self.url = f"http://127.0.0.1:{self.port}"

    def access_log(self, host):
        return self.folder / f"{host}.log"

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class BareNginx(CacheServer):
    """Call `configure` with what goes in its `http` block."""

    def configure(self, http):
        (self.folder / "nginx.conf").write_text(NGINX % http)
        options = ["-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr"]
        self.command = [find("nginx", "nginx-light"), *options]
        return self


class Nginx(BareNginx):
    log_format = "auto"

    def __init__(self, folder, origin_port, hosts, ttl_s=60):
        super().__init__(folder, hosts)
        shared = {"port": self.port, "origin": origin_port, "ttl_s": ttl_s}
        servers = (
            NGINX_HOST % (shared | {"host": host, "stale": NGINX_STALE * host.startswith("stale")})
            for host in hosts
        )
        self.configure("".join(servers))

    def empty(self, host):
        for file in (self.folder / host).iterdir():
            file.unlink(missing_ok=True)


class Varnish(CacheServer):
    log_format = VARNISH_LOG

    def __init__(self, folder, origin_port, hosts, ttl_s=60):
        super().__init__(folder, hosts)
        vcl, self._work = self.folder / "default.vcl", ["-n", str(self.folder / "work")]
        vcl.write_text(VCL % {"origin": origin_port, "ttl_s": ttl_s})
        options = ["-j", "none", "-F", "-T", "none", "-s", "malloc,32m", "-p", "thread_pool_min=10"]
        where = ["-a", f"127.0.0.1:{self.port}", "-f", str(vcl)]
        self.command = [find("varnishd", "varnish"), *options, *where, *self._work]
        self._loggers = []

    def ready(self):
        """It listens before it has compiled its configuration."""
        return "Child starts" in self.log.read_text() and super().ready()

    def start_log(self, host):
        options = ["-F", VARNISH_LOG, "-q", f"ReqHeader:Host eq '{host}'"]
        command = ["varnishncsa", *self._work, *options, "-a", "-w", str(self.access_log(host))]
        self._loggers.append(subprocess.Popen(command))

    def empty(self, host):
        request = urllib.request.Request(self.url, headers={"Host": host}, method="BAN")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    def kill(self):
        for process in [*self._loggers, self.process]:
            process.terminate()  # varnishd has a child to stop
            process.wait()
