mvn|mvnw:
  effect: run
  flags: >
    -q -B -o -e -U -N -X -am -ntp -fae -pl= -T= --quiet --batch-mode --offline --also-make --projects= --no-transfer-progress
    -D=((test|it\.test|groups|skipTests|skipITs|maven\.test\.skip|failIfNoTests|surefire\.failIfNoSpecifiedTests)(=.*)?)
  args: >
    (clean|validate|compile|test-compile|test|package|verify|install|dependency:(tree|analyze|list)|spotless:(check|apply)|checkstyle:check|javadoc:javadoc)...
mvn|mvnw deploy|site-deploy|release:prepare|release:perform: {effect: remote}
gradle|gradlew:
  effect: run
  flags: >
    -q -i -s -x= --quiet --info --stacktrace --offline --no-daemon --parallel --continue --rerun-tasks --build-cache
    --console= --warning-mode= --tests=message
  args: task...
gradle|gradlew publish|publishPlugins: {effect: remote}
java:
  effect: unknown
  why: it runs whatever it is given
  with_args: run
  flags: -ea -jar -cp=source -classpath=source
  args: program
  with: {-version: {effect: read, args: ""}}
javac: {effect: run, flags: -g -Xlint -version -d=touch -cp=source -classpath=source --release=, args: source...}
