<?xml version="1.0"?>
<messages>
   <message id="188" priority="4" expiration="0" timestamp="1767225600123" type="text" user-id="b3be2a28-0112-11f2-bbc3-02fc00000001">
      <properties>
         <property name="_AMQ_ROUTING_TYPE" value="1" type="byte"/>
         <property name="kind" value="fine" type="simple-string"/>
      </properties>
      <body>
         <![CDATA[a]]>
      </body>
   </message>
   <message id="193" priority="4" expiration="0" timestamp="1767225600123" type="text" user-id="b3ce56cc-0112-11f2-bbc3-02fc00000001">
      <properties>
         <property name="_AMQ_ROUTING_TYPE" value="1" type="byte"/>
         <property name="kind" value="damaged" type="simple-string"/>
      </properties>
      <body>
         <![CDATA[a]]>b]]>
      </body>
   </message>
</messages>