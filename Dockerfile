# Any image with Maven and a JDK of 17 or later will build it, and any with a JRE will run it.
ARG BUILD_IMAGE=maven:3.9-eclipse-temurin-17
ARG RUNTIME_IMAGE=eclipse-temurin:17-jre

FROM ${BUILD_IMAGE} AS build
ARG MAVEN_FLAGS=""
WORKDIR /build
COPY pom.xml application.yml ./
COPY docs/openapi.json docs/
COPY src/main src/main
RUN --mount=type=cache,target=/root/.m2 \
    mvn -B -ntp -q -Dquick -Dmaven.test.skip ${MAVEN_FLAGS} package \
 && java -Djarmode=tools -jar target/ballast.jar extract --destination /app \
 && mkdir /data

FROM ${RUNTIME_IMAGE}
# The libraries change seldom, so they get a layer of their own.
COPY --from=build /app/lib /app/lib
COPY --from=build /app/ballast.jar /build/src/main/jvm.options /app/
COPY --from=build --chown=10001:10001 /data /data
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /app
# On this address the server refuses to start until BALLAST_SECURITY_OPERATOR_TOKEN is set.
ENV SERVER_ADDRESS=0.0.0.0 \
    BALLAST_DATA_DIR=/data \
    JDK_JAVA_OPTIONS="-XX:MaxRAMPercentage=70 -XX:+ExitOnOutOfMemoryError"
VOLUME /data
EXPOSE 8080 8090
ENTRYPOINT ["java", "@/app/jvm.options", "-jar", "/app/ballast.jar"]
CMD ["serve"]
