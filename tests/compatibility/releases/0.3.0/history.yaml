rolloutUid: 7ae627f6-375e-4ab4-ad72-9704b4de8771
configMap:
  apiVersion: v1
  kind: ConfigMap
  metadata:
    name: history-workers-8b572a3d
    namespace: nodemolt-system
    labels:
      nodemolt.dev/history: 'true'
  binaryData:
    000001.json.gz: H4sIAAAAAAAA/8WSTXODIBCG/wtng2JMJJ4znWmPSU/N5ICClom6DmC/MvnvXaKTmLY5l2EY2WWX533xSEowjXAkYwEpDTSPjagUyUho+9wWRndOQ2vDhUhkHhWLWYRjlviF+8Vv/SgiqUKjLPSmUJWBvrNhA7WbWdHKHD7CzsCblspgWBcGLJSOFtB0vVOh9nfasAWpZowExMF/U8RIYfUXGhHjhxPGKYmmxNEcJTOcz1GU4WScxjFPGHvBAtXKv07NM7akPOFJkvpT0DvU7S1+0K22r1gSkA6gJtluF1F8hg3UtW4rst8HxHtiSXYk72AO6N7g9uVo31VGSLVRQn6SfbBjvn4MbkdsDKcpXV3iayN0e6ngc5rcpiZ1PKHpNalq5a5X8ZXPrc9B6e9eMRoF5AlQlYdHmGV6ljPAoZiphthrOONOKgbOK9vCb7cgDmNHPs3/aMh8wwHqpysD2W9bRsAxcesLS2PK7xrDUnzSe86wlNPlxJr9KSB5DcUBH3KH1CI3Wlb+VylFbdXpG4Ozv/KEAwAA
