# Runs the demo through a private one-node SLURM. Needs root, slurm-wlm, munge and iproute2.
# The daemons listen on every address, so they get a network with only a loopback.
if [ -z "${KBRISK_ISOLATED:-}" ]; then
    KBRISK_ISOLATED=1 exec unshare --net --mount bash "$0" "$@"
fi
source "$(dirname "$0")/common.sh"

ip link set lo up
ip address add 127.0.0.2/8 dev lo
mkdir etc state spool
head -c 1024 /dev/urandom >munge.key
chmod 600 munge.key
chmod 755 "$scratch"
node=$(hostname -s)
cat >etc/slurm.conf <<CONF
ClusterName=check
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/filetxt
JobCompLoc=$scratch/jobs.txt
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
# The node claims a cluster's size, so that the profile runs as it is. The demo uses far less.
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
mount --bind etc /etc/slurm # the executor strips SLURM_CONF

daemons=()
trap 'kill "${daemons[@]}"' EXIT
munged --foreground --force --key-file munge.key --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munged.pid" --seed-file "$scratch/munge.seed" >munged.log 2>&1 &
daemons+=($!)
sleep 1
for daemon in slurmctld slurmd; do
    $daemon -D >$daemon.log 2>&1 &
    daemons+=($!)
done
timeout 60 bash -c 'until sinfo --noheader --format %T | grep -qx idle; do sleep 1; done'

snakemake results/table2.csv --snakefile "$repository/Snakefile" \
    --profile "$repository/profiles/slurm" --slurm-status-command squeue \
    --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2 "$@"
grep -q kbrisk results/table2.csv
jobs=$(grep -c JobState=COMPLETED jobs.txt)
passed "the demo ran as $jobs SLURM jobs"
