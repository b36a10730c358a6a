INSERT INTO secrets VALUES('origin','copy');
