# ray up configs/cluster/on-premises.yaml, from a clone. Fill in the addresses and the user.
cluster_name: rad
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]
min_workers: 2
max_workers: 2

auth:
  ssh_user: ubuntu

file_mounts:
  ~/rad: .
rsync_exclude: [.git, .venv, runs]

# Every machine needs the same patch version of Python.
setup_commands:
  - python3 -m venv ~/rad-env
  - ~/rad-env/bin/pip install --quiet --constraint ~/rad/constraints.txt ~/rad
  - grep -q rad-env ~/.bashrc || echo 'source ~/rad-env/bin/activate' >> ~/.bashrc

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --disable-usage-stats --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
