-- The rule's fingerprint covers the name of its index, which differs in each run. This is the text that release 1 hashes.
SELECT left(encode(sha256('embed=50:field=3:bin;from=29:table=3:bin;on=3:qty;on=2:id;;;database=6:public;table=1:t;index=14:@DATABASE@_t;'), 'hex'), 16);
