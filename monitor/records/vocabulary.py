"""The words that collectors use in the names of fields. Each entry is a pattern for one word."""

SOURCE = "s c src source orig originator client cli sender initiator local from"
DESTINATION = "d r dst dest destination resp responder server srv receiver remote to"

QUANTITIES = r"""
    bytes? byts octets? bits packets? pkts? [sd](?:bytes|pkts|ttl|tos|load|loss|win|jit|mean|inpkt)
    [io](?:byt|pkt) entropy dur duration elapsed p?iat [fb]iat flowiat ipt rtt tcprtt latency delay
    jitter r?ttl tos dscp ecn mss bps pps bpp throughput goodput payload retrans\w*
"""
"""Measures of traffic, wherever they stand in a name."""
MEASURES = f"""
    {QUANTITIES} count cnt ct rate ratio p?len length lengths size sizes mean avg average
    std stddev var variance min minimum max maximum median sum tot total age loss win window load
    idle active conns
"""
"""The further ones measure traffic only among other flow words: `sampling_rate` does not."""
HEADER_WORDS = r"""
    proto protocol fin syn rst psh ack urg urgent ece cwr cwe synack ackdat icmp etype ethertype
    service state history flags? flgs? dir direction fragments? diffserv
"""
QUALIFIERS = rf"""
    {SOURCE} {DESTINATION} conn connection flow subflow frame tcp udp ip ipv network iana zeek
    bwd forward backward rev reverse in out up down upstream downstream inbound outbound sent recv
    received rx tx toserver toclient bidirectional app application l name type code netflow fwd
    wrong ts tc per p of is delta header seg segment init initial bulk blk b act data inter arrival
    time [mun]?s (?:milli|micro|nano)?sec(?:ond)?s? missed hop host port sport dport same diff
    [sr]error ltm bin bucket body response request ps num number n \d+
"""
PROTOCOL_NAMES = "tcp udp arp dhcp dns https? tls ssl quic ssh telnet ftp smtp irc llc"
"""Flow vocabulary as a whole name, where a column marks each protocol."""

MOMENTS = """
    ts te time [sl]time start end first last begin stop received created updated inserted hour day
    weekday
"""
MOMENT_PARTS = """
    flow event export record packet pkt capture collector frame log unix utc at seen switched sys up
    uptime init system t [mun]?s (?:milli|micro|nano|[mun])?sec(?:ond)?s? bidirectional src dst 2
    relative rel of week offset
"""

VERDICTS = r"""
    attacks? attackcat threats? alert\w* alarms? rules? signatures? sid verdict severity malicious
    malware benign anomal\w+ intrusion difficulty predict\w+ classification sub(?:category|class)
    mitre risk reputation blacklist\w* blocklist\w* suspicious botnet confidence proba probability
    detect(?:ed|ions?) score action policy flowbits
"""
CLASSES = "class category cat target tags? family scenario pred"
CLASS_PARTS = r"sub main traffic flow true actual detailed binary multi encoded name id y \d+"

ADDRESSES = "ip ips ipv addr address(?:es)? mac macs host hostname subnet asn"
NETWORKS = "as asn net network subnet prefix cidr"
MACHINES = "node machine device endpoint computer workstation"
HOSTS = f"h id name hash hashed anon {MACHINES}"
"""Beside `src`, these name a host whose address is hidden."""
LOCATIONS = """
    if iface interface ifindex snmp vlan vrf vni zone bgp nexthop mask oui geo geoip country city cc
    nat pref xlate translated
"""
EXPORTERS = "exporter export sampler sampling sensor probe observer observation agent collector"
USERS = "user username account ja subject issuer rrname sni fqdn domain url uri"
