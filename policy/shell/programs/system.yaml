# docs/reference/shell.md explains the keys. The flag * means that no flag of the program does any harm.

# Programs that touch no file
echo|true|false|:|sleep|seq|expr|basename|dirname|uname|whoami|id|uptime|tty|tr|cal|getconf|sw_vers|arch:
  {effect: read, args: anything}
wait: {effect: read, args: text...}
nproc: {effect: read, flags: --all, prints: count}
printf: {effect: read, args: text anything}
pwd: {effect: read, flags: -L, prints: dir}
hostname: {effect: read, flags: -s -f}
date: {effect: read, flags: -u -R -I=suffix --iso-8601 --utc -d= --date= -r= -v=, args: (\+.*)}
which|type|whereis: {effect: read, flags: "*", args: text...}
df|free|pgrep|lsof|vm_stat: {effect: read, flags: "*", args: text...}
# With e, it prints each process's environment.
ps: {effect: read, flags: -A -a -u -x -f -w -l -ef -p= -o=, args: "([auxwf]+)"}
set: {effect: unknown, why: it prints every variable, flags: -o=(pipefail|errexit|nounset), with: {-e -u -x -o +e +x: {effect: read}}}
test|[:
  effect: read
  flags: -e= -f= -d= -s= -r= -w= -x= -L= -h= -z= -n= -eq= -ne= -lt= -le= -gt= -ge= -nt= -ot= -a -o
  args: text...
mktemp: {effect: read, flags: -d -q, prints: temp}

# Readers
cat|tac|nl|rev|fold|expand|column|comm|paste|cmp|od|hexdump|stat|readlink|realpath|cksum|md5|md5sum|sha1sum|sha256sum|sha512sum|shasum|cut|join:
  {effect: read, flags: "*", args: read...}
cut: {flags: -d= -f= -c= -b= --delimiter= --fields=}
column: {flags: -s=}
paste: {flags: -d=}
stat: {flags: -c= -f= --format= --printf=}
strings: {effect: read, flags: -a -n=, args: read...}
head|tail:
  effect: read
  flags: "* -n= -c= --lines= --bytes="
  args: read...
  prints: input
  with: {-c --bytes: {prints: anything}}
wc: {effect: read, flags: -l -c -m -w -L --lines --bytes --chars --words, args: read..., prints: count}
file: {effect: read, flags: -b -i -I -L --brief --mime --mime-type, args: read...}
base64: {effect: read, flags: -d -D -w= --decode, args: read}
xxd: {effect: read, flags: -p -b -i -u -l= -s= -c= -g=, args: read write}
uniq: {effect: read, flags: -c -d -u -i --count, args: read write, prints: input}
sort:
  effect: read
  flags: >
    -b -d -f -g -h -M -n -r -R -s -u -V -z -k= -t= -o=write --output=write --key= --reverse --unique --numeric-sort
    --version-sort --human-numeric-sort
  args: read...
  prints: input
diff:
  effect: read
  flags: >
    -u -c -r -q -s -w -b -B -i -N -a -y -p -U= -W= -x= -I= --brief --color --unified --recursive --exclude= --label=
    --side-by-side --suppress-common-lines --ignore-all-space --strip-trailing-cr
  args: read...
  recursive: true
ls:
  effect: read
  flags: "*"
  args: read...
  here: true
  with: {-R --recursive: {recursive: true}}
du: {effect: read, flags: -a -c -h -k -m -s -x -d= --max-depth= --exclude= --apparent-size, args: read..., here: true, recursive: true}
tree:
  effect: read
  flags: -a -d -f -i -F -C -h -s -L= -I= -P= --dirsfirst --noreport --gitignore --prune --charset=
  args: read...
  here: true
  recursive: true
grep|egrep|fgrep:
  effect: read
  flags: >
    -E -F -G -P -i -v -w -x -c -l -L -n -h -H -o -q -s -a -I -b -z -Z -U -# -A= -B= -C= -m= -e=message -f=read --color --colour
    --include=filter --exclude= --exclude-dir= --regexp=message --max-count= --context= --after-context= --before-context=
    --ignore-case --invert-match --word-regexp --line-number --extended-regexp --fixed-strings --perl-regexp --quiet
    --line-buffered --no-filename --with-filename --no-messages --null --text --binary-files=
  args: text read...
  prints: input
  with: &searching
    -r -R --recursive: {recursive: true}
    -e -f --regexp: {args: read...}
    -l -L --files-with-matches: {prints: paths}
    -c --count: {prints: count}
    -o --only-matching: {prints: anything}
rg:
  effect: read
  flags: >
    -F -P -i -s -S -v -w -x -n -N -H -I -q -a -U -u -0 -A= -B= -C= -m= -M= -e=message -f=read -t= -T= -g=filter -r= -d=
    --type= --type-not= --glob=filter --iglob=filter --regexp=message --replace= --max-count= --max-depth= --max-columns=
    --context= --after-context= --before-context= --color= --sort= --hidden --no-ignore --json --heading --no-heading
    --line-number --no-line-number --no-filename --with-filename --ignore-case --smart-case --fixed-strings --word-regexp
    --invert-match --multiline --multiline-dotall --pcre2 --count-matches --stats --vimgrep --trim --column --quiet
  args: text read...
  here: true
  recursive: true
  with:
    <<: *searching
    --files: {args: read..., prints: paths}
find:
  effect: read
  flags: >
    ! ( ) -not -and -or -a -o -name=filter -iname=filter -path= -ipath= -wholename= -regex= -iregex= -regextype= -type= -size=
    -maxdepth= -mindepth= -mtime= -mmin= -ctime= -cmin= -atime= -newer= -newermt= -user= -group= -perm= -empty -executable
    -readable -prune -print -print0 -quit -depth -xdev -printf= -exec=exec
  args: read...
  here: true
  recursive: true
  prints: paths
  with:
    -delete: {args: remove...}
    -printf -ls -exec: {prints: anything}
fd|fdfind:
  effect: read
  flags: -H -I -i -s -g -F -a -p -0 -t= -e= -d= -E= --type= --extension= --max-depth= --exclude= --hidden --no-ignore --glob
  args: filter read...
  here: true
  recursive: true
jq:
  effect: read
  flags: >
    -r -c -s -n -e -S -j -a -R -M -C --raw-output --compact-output --slurp --null-input --exit-status --sort-keys --raw-input
    --tab --indent= --arg=pair --argjson=pair
  args: jq read...
awk|gawk|mawk: {effect: read, flags: -F= -v=, args: awk read...}
sed|gsed:
  effect: read
  flags: -n -E -r -s -u -z -e=sed -i=suffix --quiet --regexp-extended --expression=sed
  args: sed read...
  with:
    -e --expression: {args: read...}
    -i: {effect: write, in_place: true}

# Writers
mkdir|rmdir: {effect: write, flags: -p -v --parents, args: touch...}
touch: {effect: write, flags: -a -c -m -t= -d=, args: touch...}
chmod: {effect: write, flags: -v, args: "([ugoa]*[+=-][rwxX]+|0?[0-7]{3}) touch..."}
tee: {effect: read, flags: -a --append, args: write...}
cp:
  effect: write
  flags: -f -i -n -p -u -v
  args: read...
  last: into
  with: {-r -R -a --recursive --archive: {recursive: true}}
mv: {effect: write, flags: -f -i -n -v, args: move..., last: into, recursive: true}
rm|unlink:
  effect: write
  flags: -f -i -v -d --force --verbose
  args: remove...
  with: {-r -R --recursive: {recursive: true}}
shred|truncate|dd|wipefs|mkfs: {effect: discard}

# Programs that start another
env: {effect: unknown, why: it prints every environment variable, with_args: read, flags: -u=, args: env-command}
printenv: {effect: unknown, why: it prints environment variables}
nohup|time: {effect: read, flags: -p -v -l, args: command}
command: {effect: read, args: command, with: {-v -V: {args: text...}}}
nice: {effect: read, flags: -n=, args: command}
stdbuf: {effect: read, flags: -i= -o= -e=, args: command}
timeout|gtimeout: {effect: read, flags: -k= -s= --signal= --kill-after= --foreground --preserve-status, args: "([\\d.]+[smhd]?) command"}
xargs: {effect: read, flags: -0 -r -t -n= -L= -P= -I=placeholder --no-run-if-empty --null, args: xargs-command}
sudo|doas|exec|eval|watch|setsid: {effect: unknown, args: command}
sh|bash|zsh|dash:
  effect: unknown
  why: it runs whatever it reads
  with_args: run
  flags: -e -u -x -l -o=(pipefail)
  args: program
  with:
    -c: {effect: read, args: bash}
    -n: {effect: read, args: read}
source|.: {effect: run, args: program}

# Other machines
curl|wget|http|https|ssh|scp|sftp|rsync|ftp|nc|ncat|telnet|socat|mail|sendmail: {effect: remote}
aws|az|gcloud|gsutil|kubectl|helm|terraform|tofu|pulumi|ansible|ansible-playbook|vercel|netlify|fly|flyctl|heroku|wrangler|glab:
  {effect: remote}
docker|podman ps|images|version: {effect: read, flags: -a -q --all --format= --filter=}
docker|podman push|pull|login: {effect: remote}
