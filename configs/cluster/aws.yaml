# ray up configs/cluster/aws.yaml, from a clone: a GPU head, and spot workers as they are needed.
# Fill in the image: Ray's default is too old for PyTorch. Take your region's "Deep Learning Base OSS
# Nvidia Driver GPU AMI (Ubuntu 22.04)".
cluster_name: rad
auth_mode: token
max_workers: 32
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # its cores are the learners', so no rollout worker runs here
    node_config:
      InstanceType: g6.4xlarge
      ImageId: &image ami-FILL-IN
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]
  worker:
    resources: {}
    min_workers: 0
    max_workers: 32
    node_config:
      InstanceType: m7a.4xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 128}}]

# Add your packs here, at the same path as on the head, unless they are on shared storage.
file_mounts:
  ~/rad: .
rsync_exclude: [.git, .venv, runs]

# These replace Ray's own, which install a nightly build. uv gives every node the same Python.
setup_commands:
  - python3 -m pip install --quiet --user uv
  - test -d ~/rad-env || python3 -m uv venv --python 3.14.8 ~/rad-env
  - python3 -m uv pip install --python ~/rad-env --constraint ~/rad/constraints.txt ~/rad boto3
  - grep -q rad-env ~/.bashrc || echo 'source ~/rad-env/bin/activate' >> ~/.bashrc
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --disable-usage-stats --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
