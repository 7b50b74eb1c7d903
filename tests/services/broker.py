"""A one-node Apache Kafka cluster."""

import json
import subprocess
import uuid
from pathlib import Path

from kafka import KafkaAdminClient, KafkaProducer

from tests.services.certificates import Authority
from tests.services.kerberos import REALM, krb5_conf
from tests.services.process import MissingToolError, Process, find_tool, free_port

JARS = Path(__file__).parents[2] / ".cache" / "kafka"
USER, PASSWORD = "monitor", "correct-horse-battery"


class Broker(Process):
    """Listens in the clear at `address`, with SASL over TLS at `sasl_address`, with mutual
    TLS at `mutual_address`, and with OAuth or Kerberos at `token_address`.
    It keeps its topics when it is killed and started again."""

    def __init__(self, folder):
        if not any(JARS.glob("kafka_*.jar")):
            raise MissingToolError(f"Kafka is not in {JARS}: `make test` fetches it")
        java = [find_tool("java"), "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        java += ["-cp", JARS / "*", "-Djava.security.krb5.conf=krb5.conf"]
        super().__init__(folder, [*java, "kafka.Kafka", "server.properties"])
        self.address, self.sasl_address, self.mutual_address, self._controller = (
            f"127.0.0.1:{free_port()}" for _ in range(4)
        )
        self.token_address = f"127.0.0.1:{free_port()}"
        (folder / "krb5.conf").write_text(krb5_conf(folder, free_port()))
        self.authority = Authority(folder / "certificates")
        self._starts = 0
        self._configure()
        storage = ["kafka.tools.StorageTool", "format", "--standalone", "-c", "server.properties"]
        storage += ["--cluster-id", uuid.uuid4().hex[:21] + "A"]
        storage += ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"]
        subprocess.run([*java, *storage], cwd=folder, check=True, capture_output=True)

    def _configure(self):
        certificate, key = self.authority.issue("broker")
        keystore = self.folder / "keystore.pem"
        keystore.write_text(key.read_text() + certificate.read_text())
        listeners = (
            f"PLAINTEXT://{self.address},SASL_SSL://{self.sasl_address},"
            f"SSL://{self.mutual_address},TOKEN://{self.token_address},CONTROLLER://{self._controller}"
        )
        login = "org.apache.kafka.common.security"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "data",
            "listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,TOKEN:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT"
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.bootstrap.servers": self._controller,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 2**21,
            "log.retention.check.interval.ms": 5000,
            "log.segment.delete.delay.ms": 1000,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.authority.certificate,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{login}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                f"{login}.scram.ScramLoginModule required;"
            ),
            "listener.name.token.sasl.enabled.mechanisms": "OAUTHBEARER,GSSAPI",
            "listener.name.token.oauthbearer.connections.max.reauth.ms": 600_000,
            "listener.name.token.oauthbearer.sasl.jaas.config": (
                f"{login}.oauthbearer.OAuthBearerLoginModule required;"
            ),
            "sasl.kerberos.service.name": "kafka",
            # The keytab is read at the first login, by when a `Kdc` has written it.
            "listener.name.token.gssapi.sasl.jaas.config": (
                "com.sun.security.auth.module.Krb5LoginModule required isInitiator=false "
                "useKeyTab=true storeKey=true doNotPrompt=true "
                f'keyTab="kafka.keytab" principal="kafka/localhost@{REALM}";'
            ),
        }
        lines = [f"{name}={value}\n" for name, value in properties.items()]
        (self.folder / "server.properties").write_text("".join(lines))

    def start(self):
        self._starts += 1
        return super().start()

    def ready(self):
        return self.output.count("Kafka Server started") == self._starts

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.address)

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.address, **{"linger_ms": 5} | options)

    def create_topic(self, name=None, partitions=1, configs=None):
        """Create a topic, by default under a new name, and return its name."""
        name = name or f"flows-{uuid.uuid4().hex[:8]}"
        with self.admin() as admin:
            topic = {"num_partitions": partitions, "configs": configs or {}}
            admin.create_topics({name: topic}, wait_for_metadata=True)
        return name

    def committed(self, group):
        """The sum of the group's committed offsets."""
        with self.admin() as admin:
            return sum(one.offset for one in admin.list_group_offsets(group)[group].values())

    def send(self, topic, records, partition=None, times=None, **options):
        """Send dicts as JSON, and bytes or None as they are. `times` are in seconds."""
        with self.producer(**options) as producer:
            sent = [
                producer.send(
                    topic,
                    json.dumps(record).encode() if isinstance(record, dict) else record,
                    key=b"tombstone" if record is None else None,
                    partition=partition,
                    timestamp_ms=None if times is None else int(times[index] * 1000),
                )
                for index, record in enumerate(records)
            ]
            producer.flush()
        assert all(future.succeeded() for future in sent)
