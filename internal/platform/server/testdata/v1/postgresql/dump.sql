CREATE TABLE braid_alerts (
    id bigint NOT NULL,
    episode text,
    detector text NOT NULL,
    severity text NOT NULL,
    event_type text NOT NULL,
    source text NOT NULL,
    field text NOT NULL,
    title text NOT NULL,
    description text NOT NULL,
    explanation text DEFAULT ''::text NOT NULL,
    details text NOT NULL,
    event_id text NOT NULL,
    sample bytea,
    occurrences bigint NOT NULL,
    detected_at bigint NOT NULL,
    last_seen_at bigint NOT NULL,
    resolved_at bigint,
    published bigint DEFAULT 0 NOT NULL
);
ALTER TABLE braid_alerts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME braid_alerts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE braid_alerts_schema (
    version integer NOT NULL
);
CREATE TABLE braid_archive_counts (
    type text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    events bigint NOT NULL
);
CREATE TABLE braid_archive_events (
    id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    status text NOT NULL,
    original boolean NOT NULL,
    size bigint NOT NULL,
    outcomes text NOT NULL
);
CREATE TABLE braid_archive_letters (
    id bigint NOT NULL,
    pipeline text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    error text NOT NULL,
    attempts bigint NOT NULL,
    failed_at bigint NOT NULL,
    replayed_at bigint,
    size bigint NOT NULL,
    frame bytea NOT NULL,
    value bytea
);
ALTER TABLE braid_archive_letters ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME braid_archive_letters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE braid_archive_payloads (
    id text NOT NULL COLLATE pg_catalog."C",
    payload bytea,
    metadata bytea,
    document jsonb
);
CREATE TABLE braid_archive_schema (
    version integer NOT NULL
);
CREATE TABLE braid_catalog (
    id integer NOT NULL,
    revision bigint NOT NULL
);
CREATE TABLE braid_catalog_schema (
    version integer NOT NULL
);
CREATE TABLE braid_detect_baselines (
    format bigint NOT NULL,
    state bytea NOT NULL
);
CREATE TABLE braid_detect_lease (
    id bigint NOT NULL,
    holder text NOT NULL,
    beat bigint NOT NULL
);
CREATE TABLE braid_detect_schema (
    version integer NOT NULL
);
CREATE TABLE braid_pipeline_offsets (
    consumer_group text NOT NULL,
    topic text NOT NULL,
    part integer NOT NULL,
    topic_id text NOT NULL,
    next_offset bigint NOT NULL
);
CREATE TABLE braid_pipeline_versions (
    pipeline text NOT NULL,
    version integer NOT NULL,
    definition text NOT NULL,
    error text NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    deployed_at bigint NOT NULL
);
CREATE TABLE braid_pipelines (
    name text NOT NULL,
    incarnation text NOT NULL,
    generation bigint NOT NULL,
    last_version integer NOT NULL,
    active integer NOT NULL,
    wanted integer NOT NULL,
    paused boolean NOT NULL
);
CREATE TABLE braid_runners (
    id text NOT NULL,
    seen_at bigint NOT NULL,
    reports text NOT NULL
);
INSERT INTO braid_alerts_schema VALUES (1);
INSERT INTO braid_archive_counts VALUES ('order.created', 'shop', 'RECEIVED', 0);
INSERT INTO braid_archive_counts VALUES ('order.created', 'shop', 'FAILED', 0);
INSERT INTO braid_archive_counts VALUES ('order.created', 'shop', 'PROCESSED', 2);
INSERT INTO braid_archive_counts VALUES ('unknown', 'legacy', 'FAILED', 1);
INSERT INTO braid_archive_counts VALUES ('unknown', 'legacy', 'PROCESSED', 1);
INSERT INTO braid_archive_counts VALUES ('unknown', 'unknown', 'FAILED', 0);
INSERT INTO braid_archive_counts VALUES ('unknown', 'legacy', 'RECEIVED', 1);
INSERT INTO braid_archive_events VALUES ('evt_01a2d718-4e7c-7023-8f7e-574e06b05de6', 'order.created', 'shop', 1798905024124946, 'PROCESSED', true, 71, '[{"pipeline":"orders","version":1,"status":"PROCESSED","processedAt":"2027-01-02T15:50:24.129711718Z","rank":9223372036854775807}]');
INSERT INTO braid_archive_events VALUES ('evt_01a2d718-502c-7486-938a-deb5b8fbfefb', 'order.created', 'shop', 1798905024556352, 'PROCESSED', true, 71, '[{"pipeline":"orders","version":2,"status":"PROCESSED","processedAt":"2027-01-02T15:50:24.648833533Z","rank":9223372036854775807}]');
INSERT INTO braid_archive_events VALUES ('rec_legacy_0_0', 'unknown', 'legacy', 1798905024734000, 'PROCESSED', true, 9, '[{"pipeline":"rows","version":1,"status":"PROCESSED","processedAt":"2027-01-02T15:50:25.282845Z","rank":9223372036854775807}]');
INSERT INTO braid_archive_events VALUES ('rec_legacy_0_1', 'unknown', 'legacy', 1798905024735000, 'FAILED', true, 8, '[{"pipeline":"rows","version":1,"status":"FAILED","errorMessage":"invalid JSON at byte 2","processedAt":"2027-01-02T15:50:24.774293Z","rank":0}]');
INSERT INTO braid_archive_events VALUES ('rec_legacy_0_2', 'unknown', 'legacy', 1798905025330000, 'RECEIVED', true, 9, '[]');
INSERT INTO braid_archive_letters OVERRIDING SYSTEM VALUE VALUES (1, 'orders/tnv6x2b6kw', 'kafka events.raw[0]@1', 'evt_01a2d718-502c-7486-938a-deb5b8fbfefb', 1, 'n: TO_LONG: the value is not a number, such as 1299 or -12.5', 1, 1798905024578024, 1798905024648680, 343, '\x7b224b6579223a225a585a30587a417859544a6b4e7a45344c5455774d6d4d744e7a51344e6930354d7a68684c57526c596a56694f475a695a6d566d59673d3d222c2248656164657273223a6e756c6c2c22546f6d6273746f6e65223a66616c73657d', '\x7b226964223a226576745f30316132643731382d353032632d373438362d393338612d646562356238666266656662222c2274797065223a226f726465722e63726561746564222c22736f75726365223a2273686f70222c2274696d657374616d70223a22323032372d30312d30325431353a35303a32342e3535363335325a222c227061796c6f6164223a7b226e223a2278222c2263617264223a223431313120c3a9222c22746f74616c223a31323334353637383930313233343536373839302e35307d2c226d65746164617461223a7b227472616365223a2274227d2c22737461747573223a225245434549564544227d');
INSERT INTO braid_archive_letters OVERRIDING SYSTEM VALUE VALUES (2, 'rows/akk3b7cdai', 'kafka legacy[0]@1', 'rec_legacy_0_1', 1, 'invalid JSON at byte 2', 1, 1798905024774293, NULL, 120, '\x7b224b6579223a2261773d3d222c2248656164657273223a5b5b2264484a685932553d222c2264413d3d225d2c5b22596e4a68615751745a585a6c626e51746157513d222c22636d566a5832786c5a32466a65563877587a453d225d5d2c22546f6d6273746f6e65223a66616c73657d', '\x6e6f74204a534f4e');
INSERT INTO braid_archive_payloads VALUES ('evt_01a2d718-4e7c-7023-8f7e-574e06b05de6', '\x7b226e223a2231222c2263617264223a223431313120c3a9222c22746f74616c223a31323334353637383930313233343536373839302e35307d', '\x7b227472616365223a2274227d', '{"n": "1", "card": "4111 é", "total": 12345678901234567890.50}');
INSERT INTO braid_archive_payloads VALUES ('evt_01a2d718-502c-7486-938a-deb5b8fbfefb', '\x7b226e223a2278222c2263617264223a223431313120c3a9222c22746f74616c223a31323334353637383930313233343536373839302e35307d', '\x7b227472616365223a2274227d', '{"n": "x", "card": "4111 é", "total": 12345678901234567890.50}');
INSERT INTO braid_archive_payloads VALUES ('rec_legacy_0_0', '\x7b226e223a2231227d', NULL, '{"n": "1"}');
INSERT INTO braid_archive_payloads VALUES ('rec_legacy_0_1', '\x6e6f74204a534f4e', NULL, NULL);
INSERT INTO braid_archive_payloads VALUES ('rec_legacy_0_2', '\x7b226e223a2233227d', NULL, '{"n": "3"}');
INSERT INTO braid_archive_schema VALUES (1);
INSERT INTO braid_catalog VALUES (1, 12);
INSERT INTO braid_catalog_schema VALUES (1);
INSERT INTO braid_detect_baselines VALUES (1, '\x2d7f03010108736e617073686f7401ff80000102010657696e646f77010400010753747265616d7301ff9c0000001fff9b020101105b5d2a6465746563742e73747265616d01ff9c0001ff8200004dff81030102ff820001060102494401ff84000105546f706963010c0001084c6173745365656e01ff86000106566f6c756d6501ff88000104526f6f7401ff900001064669656c647301040000002aff830301010873747265616d494401ff84000102010454797065010c000106536f75726365010c00000010ff850501010454696d6501ff8600000058ff8703010106766f6c756d6501ff88000106010652687974686d01ff8a00010a44697370657273696f6e010800010641637469766501040001064d697373656401080001055374617465010c00010443616c6d01040000005fff890301010672687974686d01ff8a00010701044461797301ff8e000104536c6f74010400010353756d01080001074275636b657473010800010641637475616c010800010950726564696374656401080001064c6561726e74010400000024ff8d040101136d61705b696e7436345d5b5d666c6f6174333201ff8e00010401ff8c00000cff8b020102ff8c00010800005bff8f030101056669656c6401ff90000106010850726573656e636501ff920001054b696e647301ff940001074f626a6563747301040001084368696c6472656e01ff960001044f70656e010200010656616c75657301ff9800000068ff9103010105747261697401ff9200010801064265666f726501040001044c61737401040001044869747301040001074578637573656401040001034761700104000107536574746c6564010200010553696e636501ff860001085265706f72746564010400000029ff93040101186d61705b737472696e675d2a6465746563742e747261697401ff9400010c01ff92000029ff95040101186d61705b737472696e675d2a6465746563742e6669656c6401ff9600010c01ff900000ff98ff970301010676616c75657301ff9800010c01054c6162656c0102000105436f756e7401040001044d65616e010800010856617269616e636501080001045461696c01ff9a0001054c696d69740108000106526563656e74010800010753686966746564010400010443616c6d01040001094e6567617469766573010400010850726576696f75730108000106526973696e67010800000017ff99020101095b5d666c6f6174363401ff9a0001080000ffe9ff8001fb8bb2c97000010101010d6f726465722e63726561746564010473686f7000010a6576656e74732e726177010f010000000ee2cb13c021294200ffff0101000001010002040103016e0102040104030100010106737472696e67020401040301000004636172640102040104030100010106737472696e67020401040301000005746f74616c01020401040301000101066e756d6265720204010403010004020401f87e0bf5f6dbfa45400202f87e0bf5f6dbfa4540f87e0bf5f6dbfa454001f89673ca4a7b874640030402f8e1639d31956ae54301f87b14ae47e17aa43f00000001060000');
INSERT INTO braid_detect_lease VALUES (1, '', 4);
INSERT INTO braid_detect_schema VALUES (1);
INSERT INTO braid_pipeline_offsets VALUES ('braid.pipeline.orders.tnv6x2b6kw', 'events.raw', 0, 'o7l/vSc7ZeZt5n4lwkYrLg==', 2);
INSERT INTO braid_pipeline_offsets VALUES ('braid.pipeline.rows.akk3b7cdai', 'legacy', 0, 'Q/d/WugC3W2e46bzGFqwGw==', 2);
INSERT INTO braid_pipeline_offsets VALUES ('braid.pipeline.orders.tnv6x2b6kw', 'braid.replay.orders', 0, 'DL9uizcqBsD2IiR1Ndjl6Q==', 1);
INSERT INTO braid_pipeline_versions VALUES ('orders', 1, '{"name":"orders","sourceTopic":"events.raw","destinationTopic":"orders","enabled":true,"envelope":true,"fieldMappings":[{"sourceField":"n","destinationField":"n","conversion":"TO_LONG"}],"errorHandling":{"retries":3,"backoffMs":1000,"deadLetterTopic":"events.failed"}}
', '', 1798905024028, 1798905024109, 1798905024044);
INSERT INTO braid_pipeline_versions VALUES ('orders', 2, '{"name":"orders","description":"Masks the card","sourceTopic":"events.raw","destinationTopic":"orders","enabled":true,"envelope":true,"eventTypes":["order.created"],"fieldMappings":[{"sourceField":"n","destinationField":"n"},{"sourceField":"card","destinationField":"card","conversion":"MASK"},{"destinationField":"shop.id","defaultValue":1.50},{"sourceField":"total","excluded":true}],"errorHandling":{"retries":1,"backoffMs":5,"deadLetterTopic":"events.failed"}}
', '', 1798905024584, 1798905024618, 1798905024586);
INSERT INTO braid_pipeline_versions VALUES ('orders', 3, '{"name":"orders","description":"Masks the card","sourceTopic":"events.raw","destinationTopic":"orders","enabled":true,"envelope":true,"eventTypes":["order.created"],"fieldMappings":[{"sourceField":"n","destinationField":"n"},{"sourceField":"card","destinationField":"card","conversion":"MASK"},{"destinationField":"shop.id","defaultValue":1.50},{"sourceField":"total","excluded":true}],"errorHandling":{"retries":1,"backoffMs":5,"deadLetterTopic":"events.failed"}}
', '', 1798905024642, 1798905024642, 0);
INSERT INTO braid_pipeline_versions VALUES ('rows', 1, '{"name":"rows","sourceTopic":"legacy","destinationTopic":"rows","enabled":true,"envelope":false,"fieldMappings":[{"sourceField":"n","destinationField":"n","conversion":"TO_LONG"}],"errorHandling":{"retries":3,"backoffMs":1000,"deadLetterTopic":"events.failed"}}
', '', 1798905024676, 1798905025302, 1798905024681);
INSERT INTO braid_pipelines VALUES ('orders', 'tnv6x2b6kw', 2, 3, 2, 0, false);
INSERT INTO braid_pipelines VALUES ('rows', 'akk3b7cdai', 2, 1, 1, 0, true);
SELECT pg_catalog.setval('braid_alerts_id_seq', 1, false);
SELECT pg_catalog.setval('braid_archive_letters_id_seq', 2, true);
ALTER TABLE ONLY braid_alerts
    ADD CONSTRAINT braid_alerts_episode_key UNIQUE (episode);
ALTER TABLE ONLY braid_alerts
    ADD CONSTRAINT braid_alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY braid_alerts_schema
    ADD CONSTRAINT braid_alerts_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY braid_archive_counts
    ADD CONSTRAINT braid_archive_counts_pkey PRIMARY KEY (type, source, status);
ALTER TABLE ONLY braid_archive_events
    ADD CONSTRAINT braid_archive_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY braid_archive_letters
    ADD CONSTRAINT braid_archive_letters_event_id_pipeline_origin_key UNIQUE (event_id, pipeline, origin);
ALTER TABLE ONLY braid_archive_letters
    ADD CONSTRAINT braid_archive_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY braid_archive_payloads
    ADD CONSTRAINT braid_archive_payloads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY braid_archive_schema
    ADD CONSTRAINT braid_archive_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY braid_catalog
    ADD CONSTRAINT braid_catalog_pkey PRIMARY KEY (id);
ALTER TABLE ONLY braid_catalog_schema
    ADD CONSTRAINT braid_catalog_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY braid_detect_baselines
    ADD CONSTRAINT braid_detect_baselines_pkey PRIMARY KEY (format);
ALTER TABLE ONLY braid_detect_lease
    ADD CONSTRAINT braid_detect_lease_pkey PRIMARY KEY (id);
ALTER TABLE ONLY braid_detect_schema
    ADD CONSTRAINT braid_detect_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY braid_pipeline_offsets
    ADD CONSTRAINT braid_pipeline_offsets_pkey PRIMARY KEY (consumer_group, topic, part);
ALTER TABLE ONLY braid_pipeline_versions
    ADD CONSTRAINT braid_pipeline_versions_pkey PRIMARY KEY (pipeline, version);
ALTER TABLE ONLY braid_pipelines
    ADD CONSTRAINT braid_pipelines_pkey PRIMARY KEY (name);
ALTER TABLE ONLY braid_runners
    ADD CONSTRAINT braid_runners_pkey PRIMARY KEY (id);
CREATE INDEX braid_alerts_open ON braid_alerts USING btree (id) WHERE (resolved_at IS NULL);
CREATE INDEX braid_alerts_unpublished ON braid_alerts USING btree (id) WHERE (published < 2);
CREATE INDEX braid_archive_by_source ON braid_archive_events USING btree (source, occurred_at, id);
CREATE INDEX braid_archive_by_time ON braid_archive_events USING btree (occurred_at, id);
CREATE INDEX braid_archive_by_type ON braid_archive_events USING btree (type, occurred_at, id);
CREATE INDEX braid_archive_failed ON braid_archive_events USING btree (occurred_at, id) WHERE (status = 'FAILED'::text);
CREATE INDEX braid_archive_letters_by_pipeline ON braid_archive_letters USING btree (pipeline, id);
CREATE INDEX braid_archive_letters_by_time ON braid_archive_letters USING btree (failed_at);
CREATE INDEX braid_archive_letters_waiting ON braid_archive_letters USING btree (pipeline, id) WHERE (replayed_at IS NULL);
