"""gunicorn -c python:app.gunicorn_conf"""

from app.config import settings

wsgi_app = "app.factory:serve()"
worker_class = "gthread"
workers = settings().workers
# Every running command and every open stream holds a thread.
threads = settings().threads
keepalive = 75
graceful_timeout = 130
limit_request_line = 8190
control_socket_disable = True
