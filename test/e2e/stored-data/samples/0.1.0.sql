-- database objects/AuditInboxObject/ea76e102e8a0994cdca6fd12be4391a852bec4a111e25f35177bd8d4ecda98de.sqlite
CREATE TABLE schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO schema_versions VALUES ('inbox', 1);
CREATE TABLE receipts (batch TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO receipts VALUES ('7258118401886-b7548835-7f18-48d7-a0f7-2dc44f8a761d');
CREATE TABLE parcels (
     id INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, at INTEGER NOT NULL, size INTEGER NOT NULL, lines TEXT NOT NULL
   );
INSERT INTO parcels VALUES (1, 'fb44e36efe5cf4da4921630388b622c27f2c0fbfdea810e0faa3ff0e095c62da', 7258118401886, 297, '{"time":"2200-01-01T00:00:01.881Z","kind":"decision","tenant":"acme","requestId":"116a74fb-9e62-4081-89e9-c8a291971813","subject":"user-1","actor":"model","upstream":"crm","method":"tools/call","tool":"limited","decision":"allow","reason":"allowed","policyVersion":1,"outcome":"ok","durationMs":2}');
CREATE INDEX parcels_by_tenant ON parcels (tenant);
CREATE TABLE _cf_METADATA (
        key INTEGER PRIMARY KEY,
        value BLOB
      );
INSERT INTO _cf_METADATA VALUES (1, 7258118431887000000);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('parcels', 1);

-- database objects/AuditInboxObject/metadata.sqlite
CREATE TABLE _cf_ALARM (
      actor_id TEXT PRIMARY KEY,
      scheduled_time INTEGER,
      actor_name TEXT
    ) WITHOUT ROWID;
INSERT INTO _cf_ALARM VALUES ('ea76e102e8a0994cdca6fd12be4391a852bec4a111e25f35177bd8d4ecda98de', 7258118431887000000, 'a');

-- database objects/AuditObject/b43c30fe549692497acbf287f9a900ac855d04b67e01dff6681125b761fe66bd.sqlite
CREATE TABLE schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO schema_versions VALUES ('audit', 1);
CREATE TABLE receipts (batch TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO receipts VALUES ('7258118400120-6836608a-debb-4a86-a88c-1294293dc6e7');
INSERT INTO receipts VALUES ('7258118400628-32c9b6e8-7682-47f7-ba24-2d6749adbf8a');
INSERT INTO receipts VALUES ('7258118400650-bb0436d0-77da-4562-a26f-00c03198b52f');
INSERT INTO receipts VALUES ('7258118400670-8ad343a3-cb2d-4866-a01a-e5d3f2036dc4');
INSERT INTO receipts VALUES ('7258118400780-0b18441e-5281-493d-a861-b1cd1e9f9269');
INSERT INTO receipts VALUES ('7258118401860-e1757671-99df-4921-9e5c-1f3904c84e33');
CREATE TABLE signatures (field TEXT, segment INTEGER, hashes BLOB NOT NULL, PRIMARY KEY (field, segment));
INSERT INTO signatures VALUES ('requestId', 0, unhex('' || hex(zeroblob(256)) || 'D91CD91CD91CD91CD91CD642C5CD' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('subject', 0, unhex('' || hex(zeroblob(256)) || 'D91CD91CD91C8835278C278C278C' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('tool', 0, unhex('' || hex(zeroblob(256)) || 'D91CD91CD91CD91CD91C531A0FA' || hex(zeroblob(7922)) || '0'));
INSERT INTO signatures VALUES ('app', 0, unhex('' || hex(zeroblob(256)) || 'D91CD91CD91CD91CD91CD91CD91C' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('reason', 0, unhex('' || hex(zeroblob(256)) || 'A702132457587FFF739887C350BD' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('upstream', 0, unhex('' || hex(zeroblob(256)) || 'D91CD91CD91CD91CB4D1333B333B' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('method', 0, unhex('' || hex(zeroblob(256)) || 'D91CD91CD91CD91CD91C71367136' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('actor', 0, unhex('' || hex(zeroblob(256)) || 'D91CD91CD91CD91CD91CD1D6D1D6' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('decision', 0, unhex('' || hex(zeroblob(256)) || '83068306830683068306830691C3' || hex(zeroblob(7922)) || ''));
INSERT INTO signatures VALUES ('kind', 0, unhex('' || hex(zeroblob(256)) || 'A702132457587FFF739886C486C4' || hex(zeroblob(7922)) || ''));
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, earliest INTEGER NOT NULL, latest INTEGER NOT NULL, size INTEGER NOT NULL
  );
INSERT INTO blocks VALUES (1, 7258118400120, 7258118400840, 7);
CREATE TABLE block_lines (id INTEGER PRIMARY KEY, lines TEXT NOT NULL);
INSERT INTO block_lines VALUES (1, '{"time":"2200-01-01T00:00:00.120Z","kind":"tenant_created","tenant":"acme","decision":"allow","reason":"tenant_created","by":"operator","detail":"kid aHK5k31T1JCVcRfDGK3y3o0MGY_50R1WqHektV9KYMM"}
{"time":"2200-01-01T00:00:00.628Z","kind":"secret_set","tenant":"acme","decision":"allow","reason":"secret_set","by":"key:5954bf9d-fabd-422e-8598-5743afe18093","detail":"crm"}
{"time":"2200-01-01T00:00:00.650Z","kind":"policy_published","tenant":"acme","decision":"allow","reason":"policy_published","policyVersion":1,"by":"key:5954bf9d-fabd-422e-8598-5743afe18093","detail":"kid aHK5k31T1JCVcRfDGK3y3o0MGY_50R1WqHektV9KYMM"}
{"time":"2200-01-01T00:00:00.670Z","kind":"user_revoked","tenant":"acme","decision":"allow","reason":"user_revoked","policyVersion":1,"by":"key:5954bf9d-fabd-422e-8598-5743afe18093","subject":"former"}
{"time":"2200-01-01T00:00:00.780Z","kind":"upstream_connected","tenant":"acme","decision":"allow","reason":"upstream_connected","policyVersion":1,"by":"user:user-1","subject":"user-1","upstream":"personal"}
{"time":"2200-01-01T00:00:00.824Z","kind":"decision","tenant":"acme","requestId":"3721d2c9-96c3-4b45-96b5-27d646939206","subject":"user-1","actor":"model","upstream":"crm","method":"tools/call","tool":"limited","decision":"allow","reason":"allowed","policyVersion":1,"outcome":"ok","durationMs":3}
{"time":"2200-01-01T00:00:00.840Z","kind":"decision","tenant":"acme","requestId":"2fc6e51a-6a2f-4242-afa3-b1fa8e51d823","subject":"user-1","actor":"model","upstream":"crm","method":"tools/call","tool":"held","decision":"deny","reason":"approval_required","rule":"held","approvalId":"apr_sXH2T3aSsSnaCDo84rL7WhmmDdhU5YKCDek1OUU5dyd4QIzbE0ANmsXFKw","policyVersion":1,"outcome":"refused","durationMs":0}');
CREATE TABLE counts (
    width INTEGER, start INTEGER, upstream TEXT, tool TEXT, allowed INTEGER NOT NULL, denied INTEGER NOT NULL,
    PRIMARY KEY (width, start, upstream, tool)
  ) WITHOUT ROWID;
INSERT INTO counts VALUES (60000, 7258118400000, 'crm', 'held', 0, 1);
INSERT INTO counts VALUES (60000, 7258118400000, 'crm', 'limited', 1, 0);
INSERT INTO counts VALUES (3600000, 7258118400000, 'crm', 'held', 0, 1);
INSERT INTO counts VALUES (3600000, 7258118400000, 'crm', 'limited', 1, 0);
CREATE TABLE pending_approvals (serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, expires INTEGER NOT NULL);
INSERT INTO pending_approvals VALUES (1, 'apr_sXH2T3aSsSnaCDo84rL7WhmmDdhU5YKCDek1OUU5dyd4QIzbE0ANmsXFKw', 7258119300837);
CREATE TABLE _cf_KV (
        key TEXT PRIMARY KEY,
        value BLOB
      ) WITHOUT ROWID;
INSERT INTO _cf_KV VALUES ('tenant', unhex('FF0F224066623434653336656665356366346461343932313633303338386236323263323766326330666266646561383130653066616133666630653039356336326461'));
CREATE TABLE _cf_METADATA (
        key INTEGER PRIMARY KEY,
        value BLOB
      );
INSERT INTO _cf_METADATA VALUES (1, 7258122000128000000);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('blocks', 1);
INSERT INTO sqlite_sequence VALUES ('pending_approvals', 1);

-- database objects/AuditObject/metadata.sqlite
CREATE TABLE _cf_ALARM (
      actor_id TEXT PRIMARY KEY,
      scheduled_time INTEGER,
      actor_name TEXT
    ) WITHOUT ROWID;
INSERT INTO _cf_ALARM VALUES ('b43c30fe549692497acbf287f9a900ac855d04b67e01dff6681125b761fe66bd', 7258122000128000000, 'fb44e36efe5cf4da4921630388b622c27f2c0fbfdea810e0faa3ff0e095c62da');

-- database objects/DirectoryObject/f88e8636f147c2aa05223669aa361c609283f1f28084c9cd8d0f1d5225c6b407.sqlite
CREATE TABLE schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO schema_versions VALUES ('directory', 1);
CREATE TABLE tenants (id TEXT PRIMARY KEY, objectId TEXT NOT NULL, createdAt INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO tenants VALUES ('acme', 'fb44e36efe5cf4da4921630388b622c27f2c0fbfdea810e0faa3ff0e095c62da', 7258118400133);
CREATE TABLE totals (version INTEGER NOT NULL, tenants INTEGER NOT NULL);
INSERT INTO totals VALUES (1, 1);

-- database objects/DirectoryObject/metadata.sqlite
CREATE TABLE _cf_ALARM (
      actor_id TEXT PRIMARY KEY,
      scheduled_time INTEGER,
      actor_name TEXT
    ) WITHOUT ROWID;

-- database objects/TenantObject/fb44e36efe5cf4da4921630388b622c27f2c0fbfdea810e0faa3ff0e095c62da.sqlite
CREATE TABLE schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO schema_versions VALUES ('tenant', 1);
CREATE TABLE tenant (record TEXT NOT NULL);
INSERT INTO tenant VALUES ('{"id":"acme","revision":4,"suspended":false,"sealedDataKey":"kOstl51H-o1fPtA1jRb21LHZU071P4uSWdIvZtwESEjTt1R5D_dOquvgqkNKKTadJyuo7Xn5dPEq_A6pqe_lSJ-m1r8T9wM","policyKeys":[{"kty":"OKP","crv":"Ed25519","x":"Xk3xhTpDkL3zAH8AuC8hjCIsDb3-MeLl1AUTes7LvjU","kid":"aHK5k31T1JCVcRfDGK3y3o0MGY_50R1WqHektV9KYMM"}],"keySetId":"p69h3_vgY_BvLWO6sN8unA"}');
CREATE TABLE policies (version INTEGER PRIMARY KEY, publishedAt INTEGER NOT NULL, publishedBy TEXT NOT NULL,
     kid TEXT NOT NULL);
INSERT INTO policies VALUES (1, 7258118400652, 'key:5954bf9d-fabd-422e-8598-5743afe18093', 'aHK5k31T1JCVcRfDGK3y3o0MGY_50R1WqHektV9KYMM');
CREATE TABLE policy_texts (version INTEGER PRIMARY KEY, signer TEXT NOT NULL, jws TEXT NOT NULL);
INSERT INTO policy_texts VALUES (1, '{"kty":"OKP","crv":"Ed25519","x":"Xk3xhTpDkL3zAH8AuC8hjCIsDb3-MeLl1AUTes7LvjU","kid":"aHK5k31T1JCVcRfDGK3y3o0MGY_50R1WqHektV9KYMM"}', 'eyJhbGciOiJFZERTQSIsInR5cCI6InNhbGx5cG9ydC1wb2xpY3krand0Iiwia2lkIjoiYUhLNWszMVQxSkNWY1JmREdLM3kzbzBNR1lfNTBSMVdxSGVrdFY5S1lNTSJ9.eyJ0ZW5hbnQiOiJhY21lIiwidmVyc2lvbiI6MSwidXBzdHJlYW1zIjp7ImNybSI6eyJ1cmwiOiJodHRwOi8vMTI3LjAuMC4xOjM0MTcxL21jcCIsInRyYW5zcG9ydCI6Imh0dHAiLCJ0b29scyI6eyJsaW1pdGVkIjp7ImxpbWl0IjoiMy9kYXkifSwiaGVsZCI6eyJhcHByb3ZhbCI6dHJ1ZX19LCJyZXNvdXJjZXMiOlsiKiJdLCJwcm9tcHRzIjpbIioiXSwiYXV0aCI6eyJ0eXBlIjoiYmVhcmVyIiwic2VjcmV0IjoiY3JtIn19LCJwZXJzb25hbCI6eyJ1cmwiOiJodHRwOi8vMTI3LjAuMC4xOjQyOTU5L21jcCIsInRyYW5zcG9ydCI6Imh0dHAiLCJ0b29scyI6eyIqIjp7fX0sInJlc291cmNlcyI6WyIqIl0sInByb21wdHMiOlsiKiJdLCJhdXRoIjp7InR5cGUiOiJvYXV0aCJ9fX19.OoMHUoTTQM_Dr-JLYTJXo-8iwodU7BFz4wWZJzlgOoG5hRF7kbsgaXnXe3VPHtML8na4nFFe3brcM7uY3BDFCQ');
CREATE TABLE api_keys (id TEXT PRIMARY KEY, name TEXT NOT NULL, scopes TEXT NOT NULL, createdAt INTEGER NOT NULL,
     hash TEXT NOT NULL, serial INTEGER NOT NULL);
INSERT INTO api_keys VALUES ('5954bf9d-fabd-422e-8598-5743afe18093', 'first', '["tokens","policy","secrets","audit","approvals","keys"]', 7258118400116, 'Ruu4XPcbANeCOZCpo5fdw7foU1pwi8T_nZS26r1x1So', 1);
CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed TEXT NOT NULL, updatedAt INTEGER NOT NULL);
INSERT INTO secrets VALUES ('crm', 'HOsDAbfdkKrV-CkGLlqE4v3xj51p3G3r1Nw_uwzxkmVdR0fkFSzO2dQKnJFK', 7258118400631);
CREATE TABLE revocations (user TEXT PRIMARY KEY, revokedAt INTEGER NOT NULL, keepUntil INTEGER NOT NULL);
INSERT INTO revocations VALUES ('[null,"former"]', 7258118400673, 7258204860673);
CREATE INDEX revocations_by_end ON revocations (keepUntil);
CREATE TABLE user_objects (id TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO user_objects VALUES ('05d001b2dd1d509186e632b5734990ec8182248cda5b0dd23681d63c164ba0b6');
INSERT INTO user_objects VALUES ('476d74fc3c9f1d8ee19761a52fbd40c8a00b6717d8e223c5a5149b13e20e7117');

-- database objects/TenantObject/metadata.sqlite
CREATE TABLE _cf_ALARM (
      actor_id TEXT PRIMARY KEY,
      scheduled_time INTEGER,
      actor_name TEXT
    ) WITHOUT ROWID;

-- database objects/UserObject/05d001b2dd1d509186e632b5734990ec8182248cda5b0dd23681d63c164ba0b6.sqlite
CREATE TABLE _cf_KV (
        key TEXT PRIMARY KEY,
        value BLOB
      ) WITHOUT ROWID;
INSERT INTO _cf_KV VALUES ('tenant', unhex('FF0F224066623434653336656665356366346461343932313633303338386236323263323766326330666266646561383130653066616133666630653039356336326461'));
CREATE TABLE schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO schema_versions VALUES ('credentials', 1);
CREATE TABLE credentials (name TEXT PRIMARY KEY, sealed TEXT NOT NULL);
INSERT INTO credentials VALUES ('client/http://localhost:37365/connect/acme/personal/callback', 'TAdybwkF21ohPuETUvx6UvfJ31T7gCFiWCkGdfk5c21ym8UzxcXKJ3aWxOaLm6AcwBSdhGzNm_WVElrTqZ4KQcFKr_i4UfowIXRaKvRkpxaPAbSWrSAOVC-sSwW1xyHGvJ-3rsOSj7JKh83pYgqEBJzYXszMDblmMgkIYQnbW9Ox49DgTjamIzV68tpFtKLdLLFMax8QY1tZRd32CBAAuIuPe0uFt92CDFntL2ULHzTKiANGH0Nw5Bpg_A1kT9uU7doVwmYfudMT0lvKrk4vDoHi5AbiU3xs21KhNLgBwXpVRitxa-qcqitHP5T0XgEBgTQAIIcG7-LXVyrcZ1k');
INSERT INTO credentials VALUES ('identity-key', 'Jlf-JheeK0TdldNpuVqOFXzyS2ElOkDPXawUCIxJoOyapPDyH0e_YnC2m3YFSYhJZR5BHkRZf6KVijVmRqu7L_m_DNXj1VfBLtYKyj5DLVxvRm8T1zwL6RFdRv2ivRPvbUjY3gOgcidJaBEWbTU-yvjbkSyfuUzZ46gHEp9hmXeaOxh-Ake0DnQrBbdNRiucTzps5-C-U7Toi5hGherZpPyubnU-MMTtjWnhYa_i3Brf8P8ytO28zrcahapb_s-QVwO543q9CiAJNfXY1P1FveevozHH_lLpUD6neFMQdr_iwQ');

-- database objects/UserObject/476d74fc3c9f1d8ee19761a52fbd40c8a00b6717d8e223c5a5149b13e20e7117.sqlite
CREATE TABLE _cf_KV (
        key TEXT PRIMARY KEY,
        value BLOB
      ) WITHOUT ROWID;
INSERT INTO _cf_KV VALUES ('tenant', unhex('FF0F224066623434653336656665356366346461343932313633303338386236323263323766326330666266646561383130653066616133666630653039356336326461'));
CREATE TABLE schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO schema_versions VALUES ('credentials', 1);
INSERT INTO schema_versions VALUES ('rules', 1);
CREATE TABLE credentials (name TEXT PRIMARY KEY, sealed TEXT NOT NULL);
INSERT INTO credentials VALUES ('grant/personal', 'pDaP9eJhcfWTx3Kk9mSuHcZyWGPjLMiSPn0p3pC_ZNvO0kpoNlRmKE9G0Z8LLCNn1_byuxxpG2T1Ip1YTgsaAqQeTJVRVbfnSmB5_-sWfnnNmcpUxmlRHuuIsNUfQCNG1N6WNQcL9gTWxbiwVx0cL4QFT1TQpR4wh0ydPu8Zd7y_e0mBtGUxn1S88w1T-tb12pl8acFsKwG1JFtIBjiY6rF_gfoYQ2M69yNPhsuGH64Umz8J7xH002JIuo26j0dA1-AoudVC_isk0NJ08g0byTFUpBVM_L0zaOgOAiizWPJ_a_pDdNtD8lfRNfdfg0D23IvItfhuuvJ57_HQIdNvsI1lyvF29tpSpE2gGTjUugiRSdk-xuvEranwCApwseN4imJVIaau67_Vh3PJ7pk_J5tE_nYJY-K5-tHRv1Tv-zatdaLeqOglq_dkOXMQ8dkkkRYh9IUxabA_1YRgFKPl467SR3PMi2IQrEJWQzxsLZzVRkvOvrb__ZbeKDQwzmU1uPXEU4mfiOPtCV3FgOfhHJOYUDtjNzEMK7qPlHSTJA6thzPnw4MKEAXM2ZqSJTFNcY8u6YobapKNDTum40S9XCRPJWp1hNJq_AC14EGFmDmLKrj3CQ6rOSngIBF8gSQb_th7wBVI_i2CmmFLGNFuzEAASaY3FAscfTiuBIwmXBdJwZT8XbznObosFUhedqTTmFF9WWQcKmGqpJAeHEFF3CvGjAlfJPoxyjoBhpNegwyMEeEjuYm9mMeMNNH97mMHNEePXBU7Dq7UcE0yuG5rvsWXLBIf1PDGmz_v2wTgHRfiEAy7wivNQiH6u05diQQKcL-gW6c8-RKKptIOW5oWDg19YsvSLpnyBnw-L6GFGUygS6VykXQrc6uYMWKjAavkppcw3ClD70XHQEu_8_-bW0hX7chtfxM97iRNXmSWV5SNlOSI25NBjbenjVQs4U3wkigaLq8RDqaS81tOWLWr6aVID0Kaj5n_hfhWS8QHKVpeus9OWDxTWOkv8ljbj58ctLiaIwmoCBW7qpynPJz-mLFcsbngZmcitTI1h55V0mEd-v2FljYkLAUh2b8AXd1XSXexO4qtHwTje4g6yY4a8V4TPCkE_tYupkC_5peYNZ9ZToK8RKDaQOSV1ipBqbJdlTL-WecYVjjU9zQzgAn2pEkXqo56CKww_-7ISeNCaAFSHkngjA2XkIG5E0QsvFBKs9mpZoImX5qDsBZHUkPYCEbnCQ4l_IAeG7c0yydsTQJxZnGVRSTqUEAkQvUwqxkhUS7PDxQsEQfga26Y');
CREATE TABLE limit_calls (
    upstream TEXT, rule TEXT, serial INTEGER, at INTEGER NOT NULL, expires INTEGER NOT NULL,
    PRIMARY KEY (upstream, rule, serial)
  ) WITHOUT ROWID;
INSERT INTO limit_calls VALUES ('crm', 'limited', 1, 7258118400822, 7258204800822);
INSERT INTO limit_calls VALUES ('crm', 'limited', 2, 7258118401881, 7258204801881);
CREATE TABLE approvals (
    id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, status TEXT NOT NULL, created INTEGER NOT NULL,
    expires INTEGER NOT NULL, call TEXT NOT NULL
  );
INSERT INTO approvals VALUES ('apr_sXH2T3aSsSnaCDo84rL7WhmmDdhU5YKCDek1OUU5dyd4QIzbE0ANmsXFKw', 'J9-ET__1bDmIYPlVbXkvEFmNaFsXjMKmn4BoVj9CCIw', 'pending', 7258118400837, 7258119300837, '{"subject":"user-1","actor":"model","upstream":"crm","tool":"held","argumentsJson":"{\"amount\":5}"}');
CREATE INDEX approvals_by_status ON approvals (status, expires, fingerprint);
CREATE TABLE passes (fingerprint TEXT NOT NULL, expires INTEGER NOT NULL);
CREATE INDEX passes_by_fingerprint ON passes (fingerprint);
CREATE TABLE _cf_METADATA (
        key INTEGER PRIMARY KEY,
        value BLOB
      );
INSERT INTO _cf_METADATA VALUES (1, 7258120200822000000);

-- database objects/UserObject/metadata.sqlite
CREATE TABLE _cf_ALARM (
      actor_id TEXT PRIMARY KEY,
      scheduled_time INTEGER,
      actor_name TEXT
    ) WITHOUT ROWID;
INSERT INTO _cf_ALARM VALUES ('476d74fc3c9f1d8ee19761a52fbd40c8a00b6717d8e223c5a5149b13e20e7117', 7258120200822000000, 'fb44e36efe5cf4da4921630388b622c27f2c0fbfdea810e0faa3ff0e095c62da/b23ce3424808b4c8cf6629f58a45f2d4676218f225134be5ce2b4fc767b35784');
