"""The variables that name a company's proxy and certificates. Each tool reads its own, so all are handed on."""

PROXIES = tuple(case(f"{kind}_proxy") for kind in ("http", "https", "all", "no") for case in (str.upper, str.lower))
BUNDLES = ("REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
"""The first of these that is set serves army's own requests to GitHub."""
CERTIFICATES = (*BUNDLES, "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CARGO_HTTP_CAINFO")
