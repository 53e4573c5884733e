@echo off
rem Runs the command line, and builds it first if it is missing. Honours JAVA_HOME and JAVA_OPTS.
setlocal
set "jar=%~dp0..\target\verbs4j-cli.jar"
set "java=java"
if defined JAVA_HOME set "java=%JAVA_HOME%\bin\java.exe"
if exist "%jar%" goto run

echo verbs4j: building "%jar%" 1>&2
call mvn -q -B -Dquick -Dmaven.test.skip -f "%~dp0..\pom.xml" package 1>&2
if exist "%jar%" goto run
echo verbs4j: the build failed. It needs Maven (mvn) and a JDK on the PATH 1>&2
exit /b 1

:run
"%java%" %JAVA_OPTS% -jar "%jar%" %*
exit /b %ERRORLEVEL%
