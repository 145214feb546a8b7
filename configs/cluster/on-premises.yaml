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

# uv gives every machine the same Python. Each needs python3 with its venv module.
setup_commands:
  - test -x ~/rad-uv/bin/uv || (python3 -m venv ~/rad-uv && ~/rad-uv/bin/pip install --quiet uv)
  - test -d ~/rad-env || ~/rad-uv/bin/uv venv --python 3.14.8 ~/rad-env
  - ~/rad-uv/bin/uv pip install --python ~/rad-env --constraint ~/rad/constraints.txt ~/rad
  - grep -q rad-env ~/.bashrc || echo 'source ~/rad-env/bin/activate' >> ~/.bashrc

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --disable-usage-stats --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
