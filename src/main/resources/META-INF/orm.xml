<?xml version="1.0" encoding="UTF-8"?>
<!-- Maps the classes of a `rules` package, which carry no JPA annotations. Their other fields map by name. -->
<entity-mappings xmlns="https://jakarta.ee/xml/ns/persistence/orm" version="3.2">
  <package>dev.ballast.federation.rules</package>
  <entity class="Federation" access="FIELD">
    <attributes>
      <id name="job"/>
      <basic name="state"><enumerated>STRING</enumerated></basic>
    </attributes>
  </entity>
  <entity class="Round" access="FIELD">
    <table name="federation_round"/>
    <id-class class="dev.ballast.federation.store.RoundKey"/>
    <attributes>
      <id name="job"/>
      <id name="number"/>
      <basic name="state"><enumerated>STRING</enumerated></basic>
    </attributes>
  </entity>
</entity-mappings>
